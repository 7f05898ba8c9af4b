"""What the log offers to `retrain`: well-rated replies and corrections, and why the rest is out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import case, func, select, update

from bot.config import Config
from bot.storage import consent, rules
from bot.storage.database import Transaction
from bot.storage.schema import Answer, Exchange, Rule, Vote

UNREVIEWED = "not accepted in `data review`, nor vouched for by a trusted chat"


class Origin(NamedTuple):
    kind: Literal["reply", "correction"]
    id: int

    def __str__(self) -> str:
        return f"{self.kind}-{self.id}"


@dataclass(frozen=True)
class Candidate:
    """Trainable text. It is to be trained on if there is no `objection`."""

    origin: Origin
    language: str
    place: str
    author: str | None  # None is the operator
    prompt: str
    reply: str
    objection: str | None


def candidates(tx: Transaction, config: Config) -> list[Candidate]:
    """The trainable corrections, and the trainable replies that anyone has rated."""
    trusted = set(rules.subjects(tx, "trusted"))
    blocks = select(Rule.platform, Rule.subject, Rule.within).filter_by(kind="blocked")
    blocked = {tuple(row) for row in tx.session.execute(blocks)}

    def candidate(row: Exchange, source: Exchange | Answer, objection: str | None) -> Candidate:
        names, own = _names(row), row.platform == "terminal"
        corrected = isinstance(source, Answer)
        # Trusting a chat is trusting its admins, so a member's correction needs their approval.
        vouched = trusted.intersection(names) and (not isinstance(source, Answer) or source.live)
        is_blocked = any(
            (row.platform, f"person:{author}", within) in blocked
            for author in (row.author, source.author)
            for within in (rules.EVERYWHERE, names[-1].partition(":")[2])
        )
        if source.accepted is False:
            objection = objection or "rejected in `data review`"
        elif not (source.accepted or own or (vouched and not is_blocked)):
            objection = objection or UNREVIEWED
        return Candidate(
            Origin("correction" if corrected else "reply", source.id),
            row.language,
            names[0],
            None if own else f"{row.platform}:{source.author}",
            tx.key.open(row.prompt),
            tx.key.open(source.answer if isinstance(source, Answer) else source.reply),
            objection,
        )

    corrections = select(Exchange, Answer).join(Answer).order_by(Answer.id.desc())
    corrections = corrections.where(consent.trainable(config, corrected=True))
    score = func.sum(case((Vote.up, 1), else_=-1))
    rated = select(Exchange, score).join(Vote).where(consent.trainable(config))
    rated = rated.group_by(Exchange.id).order_by(Exchange.id.desc())
    mended = set(tx.session.scalars(select(Answer.exchange).where(Answer.live).distinct()))
    return [
        *(candidate(row, answer, None) for row, answer in tx.session.execute(corrections)),
        *(
            candidate(row, row, "voted down" if total <= 0 or row.id in mended else None)
            for row, total in tx.session.execute(rated)
        ),
    ]


def unread(tx: Transaction, config: Config) -> Counter[str]:
    """How much of the log is no candidate, by reason. Its text is not even decrypted."""
    logged = select(func.count()).select_from(Exchange).where(~Exchange.overheard)
    trainable = consent.trainable(config)
    is_rated = select(Vote.up).where(Vote.exchange == Exchange.id).exists()
    queries = {
        "not trainable (no consent, from Discord, or a taught answer)": logged.where(~trainable),
        "not rated": logged.where(trainable, ~is_rated),
        "a correction without the consent of both people": logged.join(Answer).where(
            ~consent.trainable(config, corrected=True)
        ),
    }
    return +Counter({why: tx.session.execute(each).scalar_one() for why, each in queries.items()})


def review(tx: Transaction, origins: Iterable[Origin], *, accepted: bool) -> None:
    for origin in origins:
        table = Answer if origin.kind == "correction" else Exchange
        tx.session.execute(update(table).filter_by(id=origin.id).values(accepted=accepted))


def _names(row: Exchange) -> list[str]:
    """The names under which an exchange's place may be trusted, its chat's first."""
    if row.server:
        return [f"{row.platform}:chat:{row.chat}", f"{row.platform}:server:{row.server}"]
    private = row.platform != "telegram" or row.chat == row.author
    return [
        f"{row.platform}:private:{row.author}" if private else f"{row.platform}:chat:{row.chat}"
    ]
