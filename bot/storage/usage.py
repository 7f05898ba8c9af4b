"""How much one server or chat has used the bot. No text is read."""

import time
from dataclasses import dataclass
from statistics import median

from sqlalchemy import select

from bot.messages import Place
from bot.storage.database import Transaction, long_read
from bot.storage.schema import DAY, Exchange, Vote

DAYS = 30


@dataclass(frozen=True)
class ModelUse:
    name: str
    daily: list[int]  # replies in each of the last DAYS periods of 24 hours, oldest first
    latency_ms: float  # the median
    up: int
    down: int

    @property
    def replies(self) -> int:
        return sum(self.daily)


@long_read
def by_model(tx: Transaction, place: Place) -> list[ModelUse]:
    """The most used first."""
    start = time.time() - DAYS * DAY
    here = [Exchange.platform == place.platform, Exchange.server == place.server]
    here += [Exchange.time > start, ~Exchange.overheard]
    if not place.server:
        here.append(Exchange.chat == place.chat)
    daily: dict[str, list[int]] = {}
    latencies: dict[str, list[int]] = {}
    replies = select(Exchange.model, Exchange.time, Exchange.latency_ms).where(*here)
    for model, when, latency in tx.session.execute(replies):
        daily.setdefault(model, [0] * DAYS)[min(int((when - start) / DAY), DAYS - 1)] += 1
        latencies.setdefault(model, []).append(latency)
    rated = select(Exchange.model, Vote.up).join(Vote).where(*here)
    votes = [tuple(row) for row in tx.session.execute(rated)]
    uses = [
        ModelUse(
            name,
            counts,
            median(latencies[name]),
            votes.count((name, True)),
            votes.count((name, False)),
        )
        for name, counts in daily.items()
    ]
    return sorted(uses, key=lambda use: -use.replies)
