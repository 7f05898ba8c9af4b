"""The log as the operator reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import func, select

from bot.config import Config
from bot.storage import consent
from bot.storage.database import Database, Transaction
from bot.storage.schema import Answer, Exchange

CORRECTION = "correction"  # in place of a model's name
_PAGE_ROWS = 500


@dataclass(frozen=True)
class Logged:
    """An exchange as it is exported."""

    time: str
    platform: str
    chat: str
    author: str
    language: str
    model: str
    latency_ms: int
    prompt: str
    reply: str
    trainable: bool


def read_log(config: Config, database: Database, *, as_corpus: bool = False) -> Iterator[Logged]:
    """The log, oldest first, a page to a transaction so that a running bot never waits.

    A corpus has only what is trainable, with corrections in place of the replies that they mend.
    """
    last = 0
    while page := database.call(_page, config, last, as_corpus):
        yield from (row for _, row in page)
        last = page[-1][0]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _page(tx: Transaction, config: Config, after: int, as_corpus: bool) -> list[tuple[int, Logged]]:
    trainable = consent.trainable(config)
    query = select(Exchange, trainable).where(Exchange.id > after, ~Exchange.overheard)
    query = query.where(trainable) if as_corpus else query
    rows = tx.session.execute(query.order_by(Exchange.id).limit(_PAGE_ROWS)).all()
    corrections: dict[int, bytes] = {}
    if as_corpus:
        latest_last = (
            select(Exchange.id, Answer.answer)
            .join(Answer)
            .where(Exchange.id.in_(row.id for row, _ in rows))
            .where(consent.trainable(config, corrected=True))
            .where(
                func.coalesce(Answer.accepted, Answer.live)
            )  # the operator's word, or an admin's
            .order_by(Answer.id)
        )
        corrections = dict(tx.session.execute(latest_last).all())
    return [
        (
            row.id,
            Logged(
                time=timestamp(row.time),
                platform=row.platform,
                chat=row.chat,
                author=row.author,
                language=row.language,
                model=CORRECTION if row.id in corrections else row.model,
                latency_ms=row.latency_ms,
                prompt=tx.key.open(row.prompt),
                reply=tx.key.open(corrections.get(row.id, row.reply)),
                trainable=bool(is_trainable),
            ),
        )
        for row, is_trainable in rows
    ]
