"""The training run, from the operator's files to a word2vec file."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from nlp.errors import OshaberiError
from nlp.progress import progress
from training.glove.counts import cooccurrence, thin_out
from training.glove.model import Glove
from training.glove.options import Options
from training.glove.reader import input_files, read_files
from training.glove.tokens import Tokens
from training.glove.words import words_of
from training.glove.writer import check_writable, write_vectors

log = logging.getLogger(__name__)

LINES_BETWEEN_REPORTS = 5000


def train(options: Options, device: torch.device) -> None:
    files = input_files(options.data)
    check_writable(options.out, files)
    tokens = Tokens.gather(read_words(files, options), options.min_count)
    random = np.random.default_rng(options.seed)
    model = Glove(_count(tokens, options.window, random), options.dim, random, device)
    with progress() as report:
        started = time.monotonic()
        for epoch in range(1, options.epochs + 1):
            note = f"epoch {epoch} of {options.epochs} · error {model.epoch():.3f}"
            report(epoch / options.epochs, time.monotonic() - started, note)
    write_vectors(options.out, tokens.vocabulary, model.table())
    log.info("Wrote %d vectors to %s", len(tokens.vocabulary), options.out)


def read_words(files: list[Path], options: Options) -> Iterator[list[str]]:
    """The words of every line, with progress: segmenting can take as long as training."""
    with progress() as report:
        started = time.monotonic()
        for done, lines in enumerate(read_files(files, options.encoding)):
            for number, words in enumerate(words_of(lines, options.language), start=1):
                yield words
                if number % LINES_BETWEEN_REPORTS == 0 or number == len(lines):
                    share = (done + number / len(lines)) / len(files)
                    report(share, time.monotonic() - started, "reading")


def _count(tokens: Tokens, window: int, random: np.random.Generator) -> csr_array:
    words = len(tokens.vocabulary)
    log.info("Counting pairs in %d uses of %d words", tokens.frequencies.sum(), words)
    counts = cooccurrence(thin_out(tokens, random), words, window)
    if not counts.nnz:
        raise OshaberiError(
            "No line holds two words of the vocabulary. Give running text, or lower --min-count."
        )
    return counts
