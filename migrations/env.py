"""Alembic's entry point. `bot.storage.opening` supplies the connection and its transaction."""

from alembic import context

from migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
