"""The tables. A `bytes` column holds ciphertext; times are seconds since 1970, in UTC."""

from sqlalchemy import Double, ForeignKey, Index, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from migrations.columns import Whole

DAY = 86_400


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={"ix": "ix_%(column_0_label)s", "pk": "pk_%(table_name)s"}
    )
    type_annotation_map = {float: Double, int: Whole}  # noqa: RUF012


class KeyCheck(Base):
    """One row, which only the right key opens."""

    __tablename__ = "key_check"

    sealed: Mapped[bytes] = mapped_column(primary_key=True)


class InboxEntry(Base):
    """An event. When it ends, all that stays is enough to know it again."""

    __tablename__ = "inbox"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(index=True, unique=True)  # of the event's id, keyed
    platform: Mapped[str]
    received_at: Mapped[float] = mapped_column(index=True)
    state: Mapped[str] = mapped_column(index=True)
    author: Mapped[str | None]
    event: Mapped[bytes | None]
    stale_at: Mapped[float] = mapped_column(server_default="0")
    attempts: Mapped[int] = mapped_column(server_default="0")  # begun, and never got to a reply


class Exchange(Base):
    __tablename__ = "exchanges"
    __table_args__ = (
        Index("ix_exchanges_conversation", "platform", "author", "chat", "topic", "id"),
        Index("ix_exchanges_expiry", "trainable", "expires_at"),
        Index("ix_exchanges_place", "platform", "server", "chat", "time"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[float]
    # Fixed when it is written, so that a command run with other settings cannot shorten it.
    expires_at: Mapped[float]
    platform: Mapped[str]
    server: Mapped[str]
    chat: Mapped[str]
    topic: Mapped[str]
    author: Mapped[str]
    language: Mapped[str]
    model: Mapped[str]
    latency_ms: Mapped[int]
    prompt: Mapped[bytes]
    reply: Mapped[bytes]
    overheard: Mapped[bool]  # not said to the bot: short-lived context, and no part of the log
    in_context: Mapped[bool]  # until /reset
    trainable: Mapped[bool]  # written with consent that still stands; ask `consent.trainable`
    accepted: Mapped[bool | None]  # the operator's word in `data review`
    entry: Mapped[int | None] = mapped_column(index=True)  # in the inbox
    taught_by: Mapped[str | None] = mapped_column(index=True)  # if the reply is a person's words


class Vote(Base):
    __tablename__ = "votes"

    exchange: Mapped[int] = mapped_column(
        ForeignKey("exchanges.id", ondelete="CASCADE"), primary_key=True
    )
    voter: Mapped[str] = mapped_column(primary_key=True, index=True)
    up: Mapped[bool]
    time: Mapped[float]


class Consent(Base):
    __tablename__ = "consents"

    platform: Mapped[str] = mapped_column(primary_key=True)
    author: Mapped[str] = mapped_column(primary_key=True)
    chat: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[float]


class Answer(Base):
    """A taught answer. One that was given in place of a reply of the bot's is a correction."""

    __tablename__ = "answers"
    __table_args__ = (
        Index("ix_answers_scope", "platform", "scope", "live", "id"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[float]
    platform: Mapped[str]
    scope: Mapped[str]  # the server, or else the chat
    live: Mapped[bool]  # else it waits for an admin
    author: Mapped[str] = mapped_column(index=True)
    asker: Mapped[str] = mapped_column(index=True)  # whose words the question is
    digest: Mapped[str] = mapped_column(index=True)  # of the scope and the question, keyed
    exchange: Mapped[int | None] = mapped_column(
        ForeignKey("exchanges.id", ondelete="SET NULL"), index=True
    )
    trainable: Mapped[bool]  # as for an exchange, and for the answer's own author alone
    accepted: Mapped[bool | None]
    encoder: Mapped[str | None]  # which one made the vector
    question: Mapped[bytes]
    answer: Mapped[bytes]
    vector: Mapped[bytes | None]


class Version(Base):
    """One run of `retrain`, for one language."""

    __tablename__ = "versions"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[float]
    language: Mapped[str]
    base: Mapped[str]
    state: Mapped[str]
    verdict: Mapped[str]
    withdrawn_at: Mapped[float | None]  # when it was found to hold an example that it may not


class VersionExample(Base):
    """Not foreign keys: an example that has gone is just what must be noticed."""

    __tablename__ = "version_examples"

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(ForeignKey("versions.id", ondelete="CASCADE"), index=True)
    exchange: Mapped[int | None]
    answer: Mapped[int | None]
    pair: Mapped[bytes | None]  # from the operator's file, which a rebuild may no longer find


class Rule(Base):
    """A server, chat or person that is blocked, paused, allowed or trusted."""

    __tablename__ = "rules"

    platform: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    within: Mapped[str] = mapped_column(primary_key=True)  # an admin's scope; "" is everywhere
    until: Mapped[float | None]


class Erasure(Base):
    """A line of the ledger that has been carried out on this database."""

    __tablename__ = "erasures"

    time: Mapped[float] = mapped_column(primary_key=True)
    act: Mapped[str] = mapped_column(primary_key=True)
    person: Mapped[str] = mapped_column(primary_key=True)  # a keyed hash


class CommandUse(Base):
    __tablename__ = "command_uses"

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[float] = mapped_column(index=True)
    name: Mapped[str]
    latency_ms: Mapped[int]


class Preference(Base):
    """A named value for a server, a chat or a person."""

    __tablename__ = "preferences"

    platform: Mapped[str] = mapped_column(primary_key=True)
    scope: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[bytes]
    expires_at: Mapped[float | None]
