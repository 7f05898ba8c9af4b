"""The first format."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, PrimaryKeyConstraint, String

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "key_check",
        *_required(LargeBinary, "sealed"),
        PrimaryKeyConstraint("sealed", name="pk_key_check"),
    )
    op.create_table(
        "inbox",
        *_required(Integer, "id"),
        *_required(String, "digest", "platform", "state"),
        *_required(Double, "received_at"),
        Column("author", String),
        Column("event", LargeBinary),
        PrimaryKeyConstraint("id", name="pk_inbox"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_inbox_digest", "inbox", ["digest"], unique=True)
    op.create_index("ix_inbox_received_at", "inbox", ["received_at"])
    op.create_index("ix_inbox_state", "inbox", ["state"])
    op.create_table(
        "exchanges",
        *_required(Integer, "id", "latency_ms"),
        *_required(Double, "time", "expires_at"),
        *_required(String, "platform", "server", "chat", "topic", "author", "language", "model"),
        *_required(Boolean, "overheard", "in_context", "trainable"),
        *_required(LargeBinary, "prompt", "reply"),
        PrimaryKeyConstraint("id", name="pk_exchanges"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_exchanges_expires_at", "exchanges", ["expires_at"])
    op.create_index(
        "ix_exchanges_conversation", "exchanges", ["platform", "author", "chat", "topic", "id"]
    )
    op.create_table(
        "command_uses",
        *_required(Integer, "id", "latency_ms"),
        *_required(Double, "time"),
        *_required(String, "name"),
        PrimaryKeyConstraint("id", name="pk_command_uses"),
    )
    op.create_index("ix_command_uses_time", "command_uses", ["time"])
    op.create_table(
        "preferences",
        *_required(String, "platform", "scope", "name"),
        *_required(LargeBinary, "value"),
        Column("expires_at", Double),
        PrimaryKeyConstraint("platform", "scope", "name", name="pk_preferences"),
    )
