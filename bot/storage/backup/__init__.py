"""`data backup` and `data restore`."""
