"""Taught answers. Every query names its scope, so none crosses to another server or chat."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, delete, func, select, update

from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.storage.schema import Answer
from nlp.taught.exact import normal_form

QUESTION_CHARACTERS, ANSWER_CHARACTERS = 500, 2000
MOST_LIVE, MOST_LIVE_IN_PRIVATE = 20_000, 500
MOST_WAITING, MOST_WAITING_A_PERSON = 50, 5


@dataclass(frozen=True)
class Lesson:
    question: str
    answer: str
    author: str
    asker: str
    exchange: int | None = None  # the one that it corrects
    trainable: bool = False


@dataclass(frozen=True)
class Taught:
    id: int
    question: str
    answer: str
    author: str


@dataclass(frozen=True)
class Question:
    id: int
    text: str
    vector: bytes | None  # None until this encoder has read it


def add(tx: Transaction, scope: Scope, lesson: Lesson, *, live: bool) -> int:
    """A live answer replaces the live one to its question; a proposal, its author's last one."""
    digest = _digest(tx, scope, lesson.question)
    replaced = delete(Answer).filter_by(digest=digest, live=live)
    tx.session.execute(replaced if live else replaced.filter_by(author=lesson.author))
    row = Answer(
        time=time.time(),
        **scope._asdict(),
        live=live,
        author=lesson.author,
        asker=lesson.asker,
        digest=digest,
        exchange=lesson.exchange,
        trainable=lesson.trainable,
        question=tx.key.seal(lesson.question),
        answer=tx.key.seal(lesson.answer),
    )
    tx.session.add(row)
    tx.session.flush()
    return row.id


def approve(tx: Transaction, scope: Scope, number: int) -> bool:
    row = tx.session.scalar(select(Answer).where(_within(scope, live=False), Answer.id == number))
    if row:
        tx.session.execute(delete(Answer).filter_by(digest=row.digest, live=True))
        row.live = True
    return row is not None


def remove(tx: Transaction, scope: Scope, number: int, *, live: bool) -> Taught | None:
    if found := get(tx, scope, number, live=live):
        tx.session.execute(delete(Answer).filter_by(id=number))
    return found


def get(tx: Transaction, scope: Scope, number: int, *, live: bool = True) -> Taught | None:
    return next(iter(_read(tx, _within(scope, live), Answer.id == number)), None)


def to_exactly(tx: Transaction, scope: Scope, question: str) -> Taught | None:
    same = and_(Answer.digest == _digest(tx, scope, question), Answer.live)
    return next(iter(_read(tx, same)), None)


def page(
    tx: Transaction, scope: Scope, *, live: bool = True, after: int = 0, most: int = 500
) -> list[Taught]:
    return _read(tx, _within(scope, live), Answer.id > after, most=most)


def count(tx: Transaction, scope: Scope, *, live: bool, author: str | None = None) -> int:
    query = select(func.count()).where(_within(scope, live))
    return tx.session.execute(
        query.where(Answer.author == author) if author else query
    ).scalar_one()


def room(tx: Transaction, scope: Scope) -> int:
    """How many more answers may go live."""
    most = MOST_LIVE_IN_PRIVATE if scope.scope.startswith("private:") else MOST_LIVE
    return most - count(tx, scope, live=True)


def scopes(tx: Transaction) -> dict[Scope, int]:
    columns = Answer.platform, Answer.scope
    rows = tx.session.execute(select(*columns, func.count()).where(Answer.live).group_by(*columns))
    return {Scope.parse(f"{platform}:{scope}"): total for platform, scope, total in rows}


def live_ids(tx: Transaction, scope: Scope) -> list[int]:
    query = select(Answer.id).where(_within(scope, live=True)).order_by(Answer.id)
    return list(tx.session.scalars(query))


def fingerprint(tx: Transaction, scope: Scope) -> tuple[int, int]:
    """Changes when the live answers do. With none, it is (0, 0)."""
    query = select(func.count(), func.sum(Answer.id)).where(_within(scope, live=True))
    total, ids = tx.session.execute(query).one()
    return total, int(ids or 0)


def questions(tx: Transaction, ids: Sequence[int], encoder: str) -> list[Question]:
    return [
        Question(
            row.id,
            tx.key.open(row.question),
            tx.key.open_bytes(row.vector) if row.vector and row.encoder == encoder else None,
        )
        for row in tx.session.scalars(select(Answer).where(Answer.id.in_(ids)))
    ]


def keep_vectors(tx: Transaction, vectors: Iterable[tuple[int, bytes]], encoder: str) -> None:
    for number, vector in vectors:
        row = update(Answer).filter_by(id=number)
        tx.session.execute(row.values(vector=tx.key.seal(vector), encoder=encoder))


def move(tx: Transaction, old: Scope, new: Scope) -> None:
    for row in tx.session.scalars(select(Answer).filter_by(**old._asdict())).all():
        row.scope, row.digest = new.scope, _digest(tx, new, tx.key.open(row.question))


def _within(scope: Scope, live: bool) -> ColumnElement[bool]:
    return and_(Answer.platform == scope.platform, Answer.scope == scope.scope, Answer.live == live)


def _digest(tx: Transaction, scope: Scope, question: str) -> str:
    return tx.key.digest(f"{scope}\n{normal_form(question)}")


def _read(tx: Transaction, *conditions: ColumnElement[bool], most: int = 1) -> list[Taught]:
    query = select(Answer.id, Answer.question, Answer.answer, Answer.author).where(*conditions)
    return [
        Taught(number, tx.key.open(question), tx.key.open(answer), author)
        for number, question, answer, author in tx.session.execute(
            query.order_by(Answer.id).limit(most)
        )
    ]
