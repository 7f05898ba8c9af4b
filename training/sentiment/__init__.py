"""Training and measuring sentiment classifiers."""
