"""The one path from text to ids and back, shared by training and serving.

Text is cut into words first and into subword pieces second, so no piece spans two words. Spaces,
case and punctuation are kept in the pieces, and an unknown character becomes its bytes.
"""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

import regex
import sentencepiece

from nlp.text.clean import clean
from nlp.text.language import CJK_SCRIPTS, Language, detect, to_simplified
from nlp.text.segment import segment

PAD, UNKNOWN, START, END = range(4)
_RESERVED_PIECES = 4 + 256

_CJK = rf"[{CJK_SCRIPTS}ー、。，！？]"
_SPACE_IN_CJK = regex.compile(rf"(?<={_CJK}) (?={_CJK})")


class Vocabulary:
    def __init__(self, serialized: bytes, language: Language) -> None:
        self.serialized = serialized
        self.language = language
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        self._encode_word = lru_cache(maxsize=50_000)(self._pieces.encode)

    @classmethod
    def learn(cls, texts: Iterable[str], language: Language, size: int) -> Self:
        """Learn at most `size` pieces; a small corpus gives fewer."""
        counts = Counter(word for text in texts for word in _words(text, language))
        characters = len({char for word in counts for char in word})
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=max(size, characters + _RESERVED_PIECES + 1),
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=0.9998,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            split_by_unicode_script=False,
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            minloglevel=2,
        )
        return cls(model.getvalue(), language)

    def __len__(self) -> int:
        return int(self._pieces.get_piece_size())

    def encode(self, text: str) -> list[int]:
        return [piece for word in _words(text, self.language) for piece in self._encode_word(word)]

    def decode(self, ids: Sequence[int]) -> str:
        """The text, less any bytes that do not make a whole character."""
        return str(self._pieces.decode(list(ids))).replace("\ufffd", "").lstrip()


def _words(text: str, usual: Language) -> list[str]:
    text = " ".join(clean(text).split())
    text = _SPACE_IN_CJK.sub("", text)  # corpora often come already segmented
    language = "en" if text.isascii() else detect(text, [usual])
    if language == "zh" and usual != "ja":
        text = to_simplified(text)
    # A leading space gives a first English word the same pieces as it has further on.
    return segment(f" {text}" if language == "en" and text else text, language)
