"""Chat models: a conversation in, a reply out."""
