"""Which taught question, if any, a message asks."""
