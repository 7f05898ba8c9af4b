"""Training and evaluating chat models."""
