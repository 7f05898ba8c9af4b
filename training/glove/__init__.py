"""GloVe word vectors: files to lines, lines to words, words to counts, counts to vectors."""
