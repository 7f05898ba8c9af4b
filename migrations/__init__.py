"""Alembic migrations, applied when the database is opened."""

# Under a name of our own, it also tells our databases from other programs'.
VERSION_TABLE = "oshaberi_version"
