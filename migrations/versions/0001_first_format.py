"""The first format."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, LargeBinary, PrimaryKeyConstraint, String

from migrations.columns import Whole, required

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "key_check",
        *required(LargeBinary, "sealed"),
        PrimaryKeyConstraint("sealed", name="pk_key_check"),
    )
    op.create_table(
        "inbox",
        *required(Whole, "id"),
        *required(String, "digest", "platform", "state"),
        *required(Double, "received_at"),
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
        *required(Whole, "id", "latency_ms"),
        *required(Double, "time", "expires_at"),
        *required(String, "platform", "server", "chat", "topic", "author", "language", "model"),
        *required(Boolean, "overheard", "in_context", "trainable"),
        *required(LargeBinary, "prompt", "reply"),
        PrimaryKeyConstraint("id", name="pk_exchanges"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_exchanges_expires_at", "exchanges", ["expires_at"])
    op.create_index(
        "ix_exchanges_conversation", "exchanges", ["platform", "author", "chat", "topic", "id"]
    )
    op.create_table(
        "command_uses",
        *required(Whole, "id", "latency_ms"),
        *required(Double, "time"),
        *required(String, "name"),
        PrimaryKeyConstraint("id", name="pk_command_uses"),
    )
    op.create_index("ix_command_uses_time", "command_uses", ["time"])
    op.create_table(
        "preferences",
        *required(String, "platform", "scope", "name"),
        *required(LargeBinary, "value"),
        Column("expires_at", Double),
        PrimaryKeyConstraint("platform", "scope", "name", name="pk_preferences"),
    )
