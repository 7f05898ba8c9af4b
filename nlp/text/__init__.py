"""Languages, scripts, word segmentation and text files."""
