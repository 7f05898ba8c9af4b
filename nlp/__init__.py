"""Text in, results out. Nothing here knows about the bot or about training."""
