"""Our own encoder-decoder Transformer: network, vocabulary, decoding and folder format."""
