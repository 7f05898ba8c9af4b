"""Texts in, verdicts out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import torch
from torch import Tensor

from nlp.sentiment import NEUTRAL
from nlp.sentiment.cleaning import Post
from nlp.sentiment.model import Model
from nlp.text.clean import clean
from nlp.text.language import Language

_TEXTS_AT_ONCE = 4096
_WORDS_TRIED, _WORDS_SHOWN = 16, 3
_LEAST_WEIGHT, _LEAST_SHARE = 0.1, 0.25  # in log-odds, and of the heaviest word's weight


@dataclass(frozen=True)
class Verdict:
    label: str
    scores: dict[str, float]  # by label; they add up to one
    words: list[str] = field(default_factory=list)  # the heaviest first, as they were written


class Classifier:
    """Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.design = model.design

    def classify(self, texts: Iterable[str], language: Language | None = None) -> Iterator[Verdict]:
        """A verdict for each text, without its words."""
        posts = (self.design.cleaner.prepare(text, language) for text in texts)
        while some := list(islice(posts, _TEXTS_AT_ONCE)):
            yield from self.judge(some)

    def judge(self, posts: Sequence[Post]) -> list[Verdict]:
        """`classify` for texts that are prepared already."""
        labels = self.design.labels
        # Where there is nothing to read, there is no feeling, or else no telling.
        blank = torch.tensor([label == NEUTRAL or NEUTRAL not in labels for label in labels])
        scores = (blank / blank.sum()).repeat(len(posts), 1)
        if rows := [row for row, post in enumerate(posts) if post.words]:
            scores[rows] = self._model([posts[row] for row in rows]).softmax(1)
        return [
            Verdict(labels[best], dict(zip(labels, row, strict=True)))
            for best, row in zip(scores.argmax(1).tolist(), scores.tolist(), strict=True)
        ]

    def explain(self, text: str, language: Language | None = None) -> Verdict:
        """The verdict, with the words without which it would be least sure.

        `language` is the writer's, and only settles what the script leaves open.
        """
        text, prepare = clean(text), self.design.cleaner.prepare
        post = prepare(text, language)
        [verdict] = self.judge([post])
        if not post.words:
            return verdict
        label = self.design.labels.index(verdict.label)
        places = self._suspects(post, label)
        without = [prepare(_cut_out(text, spans), language) for spans in places]
        odds = _log_odds(self._model([post, *without]), label)
        weights = odds[0] - odds[1:] if len(places) > 1 else torch.ones(1)
        enough = max(_LEAST_WEIGHT, _LEAST_SHARE * weights.max().item())
        heaviest = weights.argsort(descending=True)[:_WORDS_SHOWN].tolist()
        words = [text[slice(*places[at][0])] for at in heaviest if weights[at] >= enough]
        return Verdict(verdict.label, verdict.scores, words)

    def _suspects(self, post: Post, label: int) -> list[list[tuple[int, int]]]:
        """Where each word worth trying stands. Each costs a reading, so the n-grams pick a few."""
        places: dict[str, list[tuple[int, int]]] = {}
        for word, span in zip(post.words, post.spans, strict=True):
            places.setdefault(word, []).append(span)
        grams, words = self._model.experts["n-grams"], list(places)
        alone = grams.judge(grams.encode([Post(word, [word], []) for word in words]))
        likeliest = _log_odds(alone, label).argsort(descending=True)[:_WORDS_TRIED]
        return [places[words[at]] for at in likeliest]


def _cut_out(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return text


def _log_odds(logits: Tensor, label: int) -> Tensor:
    others = [column for column in range(logits.shape[1]) if column != label]
    return logits[:, label] - logits[:, others].logsumexp(1)
