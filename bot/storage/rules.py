"""Which servers, chats and people are blocked, paused, allowed or trusted."""

import time
from typing import Literal

from sqlalchemy import delete, or_, select

from bot.messages import Event
from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.storage.schema import Rule

Kind = Literal["blocked", "paused", "allowed", "trusted"]
# Who is keeping an event from being answered.
Bar = Literal["operator", "admin"]

EVERYWHERE = ""


def add(
    tx: Transaction,
    kind: Kind,
    subject: Scope,
    within: str = EVERYWHERE,
    seconds: float | None = None,
) -> None:
    until = time.time() + seconds if seconds else None
    tx.session.merge(Rule(**_key(kind, subject, within), until=until))


def remove(tx: Transaction, kind: Kind, subject: Scope, within: str = EVERYWHERE) -> bool:
    if rule := tx.session.get(Rule, _key(kind, subject, within)):
        tx.session.delete(rule)
    return rule is not None


def subjects(tx: Transaction, kind: Kind, within: str = EVERYWHERE) -> list[str]:
    """Their full names, such as `telegram:chat:-100123`."""
    query = select(Rule).filter_by(kind=kind, within=within).order_by(Rule.platform, Rule.subject)
    return [f"{rule.platform}:{rule.subject}" for rule in tx.session.scalars(query)]


def bar(tx: Transaction, event: Event) -> Bar | None:
    platform, community = event.place.platform, Scope.community_of(event).scope
    scopes = Scope.author_of(event), Scope.chat_of(event), Scope.server_of(event)
    query = select(Rule.kind, Rule.within).where(
        Rule.platform == platform,
        Rule.kind.in_(("blocked", "paused", "allowed")),
        Rule.subject.in_(each.scope for each in scopes),
        Rule.within.in_((EVERYWHERE, community)),
        or_(Rule.until.is_(None), Rule.until > time.time()),
    )
    found = {(kind, within) for kind, within in tx.session.execute(query)}
    # Once anything is allowed on a platform, all else there is not.
    exclusive = select(Rule.kind).filter_by(platform=platform, kind="allowed").limit(1)
    if ("blocked", EVERYWHERE) in found or (
        ("allowed", EVERYWHERE) not in found and tx.session.scalar(exclusive)
    ):
        return "operator"
    return "admin" if any(within == community for _, within in found) else None


def move(tx: Transaction, old: Scope, new: Scope) -> None:
    touches = or_(Rule.subject == old.scope, Rule.within == old.scope)
    for rule in tx.session.scalars(
        select(Rule).filter_by(platform=old.platform).where(touches)
    ).all():
        subject, within = (
            new.scope if name == old.scope else name for name in (rule.subject, rule.within)
        )
        tx.session.merge(
            Rule(
                platform=old.platform,
                kind=rule.kind,
                subject=subject,
                within=within,
                until=rule.until,
            )
        )
    tx.session.execute(delete(Rule).filter_by(platform=old.platform).where(touches))


def _key(kind: Kind, subject: Scope, within: str) -> dict[str, str]:
    return {"platform": subject.platform, "kind": kind, "subject": subject.scope, "within": within}
