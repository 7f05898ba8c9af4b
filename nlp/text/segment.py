"""Cutting text into words: jieba for Chinese, MeCab for Japanese."""

import logging
import tempfile
import threading
import warnings
from functools import cache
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
            with _MECAB_LOCK:
                words += _mecab().parse(run[0]).split()
        else:
            words += _jieba().cut(run[0])
    return words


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
