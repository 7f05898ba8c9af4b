"""Scoring word vectors as gensim does when it ignores case: a word means its commonest form."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from scipy.stats import spearmanr

from nlp.atomic import replacing
from nlp.errors import OshaberiError
from nlp.text.cells import inert
from nlp.vectors.search import unit
from nlp.vectors.space import Neighbour, Space, UnknownWordError
from training.vectors.questions import Question, read_pairs, read_questions

_QUESTIONS_AT_ONCE = 4096


@dataclass(frozen=True)
class SimilarityResult:
    spearman: float
    coverage: float  # the share of `pairs` that had vectors
    pairs: int


@dataclass(frozen=True)
class Answer:
    question: Question
    guess: Neighbour | None  # None where the question is not covered

    @property
    def correct(self) -> bool:
        return self.guess is not None and self.guess.word.upper() == self.question.expected.upper()


@dataclass(frozen=True)
class Tally:
    name: str
    accuracy: float  # over the covered questions, and 0 if there are none
    coverage: float
    questions: int  # covered or not

    @classmethod
    def of(cls, name: str, answers: Sequence[Answer]) -> Self:
        covered = sum(answer.guess is not None for answer in answers)
        correct = sum(answer.correct for answer in answers)
        return cls(name, correct / max(covered, 1), covered / max(len(answers), 1), len(answers))


@dataclass(frozen=True)
class AnalogyResult:
    sections: list[Tally]
    semantic: Tally
    syntactic: Tally
    total: Tally
    answers: list[Answer]


def evaluate_similarity(space: Space, path: Path, encoding: str | None = None) -> SimilarityResult:
    def spelled(word: str) -> str:
        rows = _case_forms(space, word)
        return space.table.word(rows[0]) if rows else word

    pairs = read_pairs(path, encoding)
    ours, theirs = [], []
    for a, b, score in pairs:
        with suppress(UnknownWordError):
            ours.append(space.similarity(spelled(a), spelled(b)))
            theirs.append(score)
    if min(len(set(ours)), len(set(theirs))) < 2:
        raise OshaberiError(
            f"The vectors cover {len(ours)} of the {len(pairs)} pairs in {path}, and a ranking "
            "needs two with different scores. Check that both are in the same language."
        )
    spearman = float(spearmanr(theirs, ours).statistic)
    return SimilarityResult(spearman, len(ours) / len(pairs), len(pairs))


def evaluate_analogy(
    space: Space, path: Path, *, commonest: int = 30_000, encoding: str | None = None
) -> AnalogyResult:
    questions = read_questions(path, encoding)
    guesses = _guess(space, questions, commonest)
    if not guesses:
        raise OshaberiError(
            f"No question in {path} has all four words among the {commonest:,} commonest. "
            "Check that it is in the same language as the vectors."
        )
    answers = [Answer(question, guesses.get(question)) for question in questions]
    sections = defaultdict(list)
    for answer in answers:
        sections[answer.question.section].append(answer)
    return AnalogyResult(
        sections=[Tally.of(name, some) for name, some in sections.items() if name],
        semantic=Tally.of("semantic", [a for a in answers if not _is_syntactic(a.question)]),
        syntactic=Tally.of("syntactic", [a for a in answers if _is_syntactic(a.question)]),
        total=Tally.of("total", answers),
        answers=answers,
    )


def write_answers(result: AnalogyResult, path: Path) -> None:
    """A CSV row for each question. The last three cells are empty where it is not covered."""
    try:
        # The byte-order mark is how Excel knows that Chinese and Japanese are in UTF-8.
        with (
            replacing(path) as scratch,
            scratch.open("w", encoding="utf-8-sig", newline="") as file,
        ):
            writer = csv.writer(file)
            writer.writerow([*Question._fields, "answer", "score", "correct"])
            for answer in result.answers:
                outcome = ["", "", ""]
                if guess := answer.guess:
                    outcome = [inert(guess.word), f"{guess.score:.6f}", f"{answer.correct:d}"]
                writer.writerow([*map(inert, answer.question), *outcome])
    except OSError as error:
        raise OshaberiError(
            f"Cannot write {path}: {error.strerror}. Give another --out."
        ) from error


def _guess(space: Space, questions: list[Question], commonest: int) -> dict[Question, Neighbour]:
    @cache
    def rows(word: str) -> list[int]:
        # A phrase has no case forms in a file that joins its words with `_`.
        found = _case_forms(space, word) or space.table.forms(word)
        return [row for row in found if row < commonest]

    covered = [question for question in questions if all(map(rows, question[1:]))]
    words = list({word for question in covered for word in question[1:]})
    vectors = unit(space.vectors([space.table.word(rows(word)[0]) for word in words]))
    place = {word: at for at, word in enumerate(words)}
    guesses: dict[Question, Neighbour] = {}
    for start in range(0, len(covered), _QUESTIONS_AT_ONCE):
        batch = covered[start : start + _QUESTIONS_AT_ONCE]
        a, b, c = vectors[[[place[word] for word in each[1:4]] for each in batch]].swapaxes(0, 1)
        asked = [{*rows(each.a), *rows(each.b), *rows(each.c)} for each in batch]
        found = space.near_each(b - a + c, 1, excluding=asked, commonest=commonest)
        guesses |= {each: best[0] for each, best in zip(batch, found, strict=True) if best}
    return guesses


def _case_forms(space: Space, word: str) -> list[int]:
    return [row for row in space.table.forms(word) if space.table.word(row).upper() == word.upper()]


def _is_syntactic(question: Question) -> bool:
    """Google's set, and those modelled on it, name such sections `gram1-adjective-to-adverb`."""
    return question.section.startswith("gram")
