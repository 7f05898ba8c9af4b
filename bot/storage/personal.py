"""All that is held about one person, and nothing of anyone else's."""

from typing import Any

from sqlalchemy import select

from bot.config import Config
from bot.messages import Platform
from bot.storage import consent, preferences
from bot.storage.database import Transaction, long_read
from bot.storage.log import timestamp
from bot.storage.preferences import Scope
from bot.storage.schema import Answer, Consent, Exchange, Rule, Vote


@long_read
def gather(tx: Transaction, config: Config, platform: Platform, author: str) -> dict[str, Any]:
    session, text, theirs = tx.session, tx.key.open, {"platform": platform, "author": author}
    person = Scope.person(platform, author)
    exchanges = (
        select(Exchange, consent.trainable(config)).filter_by(**theirs).order_by(Exchange.id)
    )
    votes = select(Vote).filter_by(voter=author).join(Exchange).filter_by(platform=platform)
    answers = select(Answer).filter_by(platform=platform).order_by(Answer.id)
    answers = answers.where((Answer.author == author) | (Answer.asker == author))
    rules = select(Rule).filter_by(platform=platform, subject=person.scope)
    return theirs | {
        "exchanges": [
            {
                "time": timestamp(row.time),
                "chat": row.chat,
                "language": row.language,
                "model": row.model,
                "prompt": text(row.prompt),
                "reply": text(row.reply),
                "trainable": bool(trainable),
            }
            for row, trainable in session.execute(exchanges)
        ],
        "votes": [
            {"time": timestamp(row.time), "reply": row.exchange, "up": row.up}
            for row in session.scalars(votes.order_by(Vote.time))
        ],
        "taught_answers": [
            {
                "time": timestamp(row.time),
                "where": row.scope,
                "question": text(row.question) if row.asker == author else None,
                "answer": text(row.answer) if row.author == author else None,
                "live": row.live,
            }
            for row in session.scalars(answers)
        ],
        "consents": [
            {"chat": row.chat, "since": timestamp(row.since)}
            for row in session.scalars(select(Consent).filter_by(**theirs))
        ],
        "preferences": preferences.read(tx, person),
        "private_chat_settings": preferences.read(tx, Scope.private_chat(platform, author)),
        "rules": [{"rule": row.kind, "where": row.within} for row in session.scalars(rules)],
    }
