"""The tables. A `bytes` column holds ciphertext; times are seconds since 1970, in UTC."""

from sqlalchemy import Double, Index, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

DAY = 86_400


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={"ix": "ix_%(column_0_label)s", "pk": "pk_%(table_name)s"}
    )
    type_annotation_map = {float: Double}  # noqa: RUF012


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


class Exchange(Base):
    __tablename__ = "exchanges"
    __table_args__ = (
        Index("ix_exchanges_conversation", "platform", "author", "chat", "topic", "id"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[float]
    # Fixed when it is written, so that a command run with other settings cannot shorten it.
    expires_at: Mapped[float] = mapped_column(index=True)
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
    trainable: Mapped[bool]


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
