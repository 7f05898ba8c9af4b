"""How right a classifier is, and how much of that it owes to emoticons."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mean

import numpy as np
from sklearn.metrics import f1_score

from nlp.errors import OshaberiError
from nlp.sentiment import NEGATIVE, POSITIVE
from nlp.sentiment.classifier import Classifier, Verdict
from nlp.sentiment.cleaning import EMOTICON
from training.sentiment.labels import name_labels, tidy
from training.sentiment.material import Example
from training.sentiment.sheet import Sheet

_CONFIDENCE_BINS = 10
_LEAK = 0.75  # of the way from always giving the commonest label to always being right


@dataclass(frozen=True)
class Figures:
    rows: int
    accuracy: float
    macro_f1: float  # over the labels that the texts have
    polarity: float | None  # balanced accuracy of P(positive) > P(negative), on those two labels
    calibration_error: float  # how far confidence is from accuracy
    accuracy_without_emoticons: float
    macro_f1_without_emoticons: float


def true_labels(sheet: Sheet, classifier: Classifier) -> list[str]:
    """A file's labels, by the names that the classifier gives them."""
    design, found = classifier.design, [tidy(label) for label in sheet.labels()]
    names = name_labels(set(found), sheet.layout.labels)
    if sheet.layout.labels is None:
        own = {**{label: label for label in design.labels}, **design.names}
        if set(found) <= set(own) or not names:  # never one label by each scheme
            names = own
    labels = [names.get(label, label) for label in found]
    if unknown := sorted(set(labels) - set(design.labels)):
        raise OshaberiError(
            f"{sheet.source.name} has the label {unknown[0][:40]!r}, and the model knows only "
            f"{', '.join(design.labels)}. Say what the file's labels mean with --labels."
        )
    return labels


def evaluate(
    classifier: Classifier, texts: Sequence[str], truth: Sequence[str]
) -> tuple[Figures, list[str]]:
    """The figures, and the label that each text was given."""
    verdicts = list(classifier.classify(texts))
    given = [verdict.label for verdict in verdicts]
    plain = _without_emoticons(classifier, texts, given)
    right = np.equal(given, truth)
    figures = Figures(
        rows=len(texts),
        accuracy=float(right.mean()),
        macro_f1=_macro_f1(truth, given),
        polarity=_polarity(truth, verdicts),
        calibration_error=_calibration_error(verdicts, right),
        accuracy_without_emoticons=float(np.equal(plain, truth).mean()),
        macro_f1_without_emoticons=_macro_f1(truth, plain),
    )
    return figures, given


def emoticon_leak(train: list[Example], unseen: list[Example]) -> float | None:
    """The accuracy of a rule that reads nothing but emoticons, if that is suspiciously high."""
    usual = Counter(example.label for example in train)
    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in train:
        for emoticon in set(EMOTICON.findall(example.post.text)):
            seen[emoticon][example.label] += 1

    def guess(example: Example) -> str:
        votes = [seen[emoticon] for emoticon in EMOTICON.findall(example.post.text)]
        return max(
            usual,
            key=lambda label: (sum(n[label] / (n.total() + 1) for n in votes), usual[label]),
        )

    accuracy = mean(guess(example) == example.label for example in unseen)
    chance = max(usual.values()) / usual.total()
    return accuracy if accuracy > max(0.5, chance + _LEAK * (1 - chance)) else None


def _without_emoticons(classifier: Classifier, texts: Sequence[str], given: list[str]) -> list[str]:
    cleaner = classifier.design.cleaner
    bare = replace(cleaner, emoticons=False)
    rows = [row for row, text in enumerate(texts) if EMOTICON.search(cleaner.prepare(text).text)]
    verdicts = dict(
        zip(rows, classifier.judge([bare.prepare(texts[row]) for row in rows]), strict=True)
    )
    return [verdicts[row].label if row in verdicts else label for row, label in enumerate(given)]


def _macro_f1(truth: Sequence[str], given: Sequence[str]) -> float:
    return float(f1_score(truth, given, labels=sorted(set(truth)), average="macro"))


def _polarity(truth: Sequence[str], verdicts: list[Verdict]) -> float | None:
    if not {NEGATIVE, POSITIVE} <= set(truth):
        return None
    leans_positive = np.array([each.scores[POSITIVE] > each.scores[NEGATIVE] for each in verdicts])
    hits, misses = (leans_positive[np.equal(truth, each)].mean() for each in (POSITIVE, NEGATIVE))
    return float(hits + 1 - misses) / 2


def _calibration_error(verdicts: list[Verdict], right: np.ndarray) -> float:
    confidence = np.array([verdict.scores[verdict.label] for verdict in verdicts])
    gaps = np.bincount((confidence * _CONFIDENCE_BINS).astype(int), weights=confidence - right)
    return float(np.abs(gaps).sum() / len(verdicts))
