"""From the operator's files to a network and the encoded pairs that it will learn."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch

from nlp.chat import sources
from nlp.chat.transformer.batch import Pair
from nlp.chat.transformer.folder import Trained
from nlp.chat.transformer.network import Transformer
from nlp.chat.transformer.vocabulary import Vocabulary
from nlp.errors import OshaberiError
from nlp.text.language import detect_list
from training.chat.options import Options
from training.chat.presets import PRESETS
from training.corpora import Conversation, pairs_of, read_corpus, split_conversations

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.05
MOST_HELD_OUT_CONVERSATIONS = 2000


@dataclass(frozen=True)
class Material:
    train: list[Conversation]
    held_out: list[Conversation]

    @classmethod
    def gather(cls, options: Options) -> "Material":
        conversations = read_conversations(options.data, options.encoding)
        if options.valid:
            return cls(conversations, read_conversations([options.valid], options.encoding))
        return cls(
            *split_conversations(
                conversations,
                share=HELD_OUT_SHARE,
                at_most=MOST_HELD_OUT_CONVERSATIONS,
                seed=options.seed,
            )
        )

    def fingerprint(self, options: Options) -> str:
        """The same for two runs if one may go on from the other's checkpoint."""
        fixed = (
            options.preset,
            options.batch_size,
            options.max_len,
            options.seed,
            options.language,
            options.init,
        )
        return hashlib.sha256(ascii((self.train, self.held_out, fixed)).encode()).hexdigest()

    def first_model(self, options: Options) -> Trained:
        """The model that training starts from: `--init`, or random weights and a new vocabulary."""
        preset = PRESETS[options.preset]
        turns = [turn for conversation in self.train for turn in conversation]
        language = options.language or detect_list(turns)
        if options.init:
            model = Trained.load(sources.locate(options.init, language, download=False))
            if model.network.shape != preset.shape:
                raise OshaberiError(
                    f"{options.init} is not of the {options.preset} preset. "
                    "Give the --preset that it was trained with."
                )
            return replace(model, max_len=options.max_len)
        log.info("Learning a vocabulary (%s) from %s turns", language, f"{len(turns):,}")
        vocabulary = Vocabulary.learn(turns, language, preset.vocabulary_size)
        torch.manual_seed(options.seed)
        return Trained(Transformer(preset.shape, len(vocabulary)), vocabulary, options.max_len)


def read_conversations(paths: Iterable[Path], encoding: str | None) -> list[Conversation]:
    conversations = []
    for path in paths:
        corpus = read_corpus(path, encoding)
        skipped = f"; skipped {corpus.untrainable:,} not trainable" if corpus.untrainable else ""
        log.info("%s: %s pairs%s", path, f"{len(pairs_of(corpus.conversations)):,}", skipped)
        conversations += corpus.conversations
    return conversations


def encode_pairs(conversations: list[Conversation], model: Trained) -> list[Pair]:
    encode = cache(model.vocabulary.encode)  # most turns are a reply, and then a prompt
    return [
        Pair.cut(encode(prompt), encode(reply), model.max_len)
        for prompt, reply in pairs_of(conversations)
    ]
