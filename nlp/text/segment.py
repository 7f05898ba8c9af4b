"""Cutting text into words: jieba for Chinese, MeCab for Japanese."""

import copy
import logging
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

import regex

from nlp.text.language import CJK_SCRIPTS, Language

_CJK = rf"{CJK_SCRIPTS}ー"
_RUN = regex.compile(rf"(?V1)(?P<cjk>[{_CJK}]+)| ?[[\w'’]--[{_CJK}]]+| ?[^\w\s]+|.", regex.DOTALL)
_MECAB_LOCK = threading.Lock()  # a tagger has one lattice, which each parse overwrites


def segment(text: str, language: Language) -> list[str]:
    """The words of clean text. A space stays on the word after it, so joining restores the text."""
    words: list[str] = []
    for run in _RUN.finditer(text):
        if not run["cjk"]:
            words.append(run[0])
        elif language == "ja":
            words += cut_japanese(run[0])
        else:
            words += _jieba().cut(run[0])
    return words


def cut_japanese(run: str) -> list[str]:
    with _MECAB_LOCK:
        return list(_mecab().parse(run).split())


def chinese_cutter(dictionary: Mapping[str, int | None]) -> Callable[[str], Iterable[str]]:
    """jieba, knowing these words too. A word with no frequency gets enough to stay whole."""
    tokenizer = _jieba()
    if dictionary:
        tokenizer = copy.copy(tokenizer)
        tokenizer.FREQ = dict(tokenizer.FREQ)  # everyone else's cuts stay as they were
        for word, frequency in dictionary.items():
            tokenizer.add_word(word, frequency)
    return partial(tokenizer.cut, HMM=False)  # guessing at unknown words takes a third of the time


@cache
def _mecab() -> Any:
    import ipadic
    import MeCab

    return MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")


@cache
def _jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):  # old escapes and pkg_resources, in jieba itself
        import jieba

    jieba.setLogLevel(logging.WARNING)
    tokenizer = jieba.Tokenizer()
    # Left alone, jieba unmarshals a cache from the shared temp folder, which anyone can plant.
    with tempfile.TemporaryDirectory() as tokenizer.tmp_dir:
        tokenizer.initialize()
    return tokenizer
