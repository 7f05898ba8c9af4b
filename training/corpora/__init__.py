"""Dialogue corpora: read in any known format, split without leaks, written as JSON Lines."""

from training.corpora.conversations import Conversation, Corpus, pairs_of, split_conversations
from training.corpora.formats import read_corpus
from training.corpora.json_lines import write_corpus

__all__ = [
    "Conversation",
    "Corpus",
    "pairs_of",
    "read_corpus",
    "split_conversations",
    "write_corpus",
]
