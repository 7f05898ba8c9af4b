"""Consent, votes, taught answers, model versions, rules and erasures."""

from alembic import op
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKeyConstraint,
    LargeBinary,
    PrimaryKeyConstraint,
    String,
)

from migrations.columns import Whole, required

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("inbox", Column("stale_at", Double, nullable=False, server_default="0"))
    op.add_column("inbox", Column("attempts", Whole, nullable=False, server_default="0"))
    op.execute("UPDATE inbox SET stale_at = received_at + 900")

    op.add_column("exchanges", Column("accepted", Boolean))
    op.add_column("exchanges", Column("entry", Whole))
    op.add_column("exchanges", Column("taught_by", String))
    op.drop_index("ix_exchanges_expires_at", "exchanges")
    op.create_index("ix_exchanges_expiry", "exchanges", ["trainable", "expires_at"])
    op.create_index("ix_exchanges_place", "exchanges", ["platform", "server", "chat", "time"])
    _index("exchanges", "entry", "taught_by")

    op.create_table(
        "votes",
        *required(Whole, "exchange"),
        *required(String, "voter"),
        *required(Boolean, "up"),
        *required(Double, "time"),
        PrimaryKeyConstraint("exchange", "voter", name="pk_votes"),
        ForeignKeyConstraint(["exchange"], ["exchanges.id"], ondelete="CASCADE"),
    )
    _index("votes", "voter")
    op.create_table(
        "consents",
        *required(String, "platform", "author", "chat"),
        *required(Double, "since"),
        PrimaryKeyConstraint("platform", "author", "chat", name="pk_consents"),
    )
    op.create_table(
        "answers",
        *required(Whole, "id"),
        *required(Double, "time"),
        *required(String, "platform", "scope", "author", "asker", "digest"),
        *required(Boolean, "live", "trainable"),
        Column("exchange", Whole),
        Column("accepted", Boolean),
        Column("encoder", String),
        *required(LargeBinary, "question", "answer"),
        Column("vector", LargeBinary),
        PrimaryKeyConstraint("id", name="pk_answers"),
        ForeignKeyConstraint(["exchange"], ["exchanges.id"], ondelete="SET NULL"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_answers_scope", "answers", ["platform", "scope", "live", "id"])
    _index("answers", "author", "asker", "digest", "exchange")
    op.create_table(
        "versions",
        *required(Whole, "id"),
        *required(Double, "time"),
        *required(String, "language", "base", "state", "verdict"),
        Column("withdrawn_at", Double),
        PrimaryKeyConstraint("id", name="pk_versions"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "version_examples",
        *required(Whole, "id", "version"),
        Column("exchange", Whole),
        Column("answer", Whole),
        Column("pair", LargeBinary),
        PrimaryKeyConstraint("id", name="pk_version_examples"),
        ForeignKeyConstraint(["version"], ["versions.id"], ondelete="CASCADE"),
    )
    _index("version_examples", "version")
    op.create_table(
        "rules",
        *required(String, "platform", "kind", "subject", "within"),
        Column("until", Double),
        PrimaryKeyConstraint("platform", "kind", "subject", "within", name="pk_rules"),
    )
    op.create_table(
        "erasures",
        *required(Double, "time"),
        *required(String, "act", "person"),
        PrimaryKeyConstraint("time", "act", "person", name="pk_erasures"),
    )


def _index(table: str, *columns: str) -> None:
    for column in columns:
        op.create_index(f"ix_{table}_{column}", table, [column])
