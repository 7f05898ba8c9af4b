"""Copying every row from one database to another, of the same kind or not."""

from sqlalchemy import delete, func, insert, select

from bot.storage.backend import Backend
from bot.storage.opening import upgrade
from bot.storage.schema import Base

_BATCH_ROWS = 1000


def replace_rows(source: Backend, target: Backend) -> None:
    """Make the target hold what the source holds at one moment. It is all done, or none of it."""
    tables = Base.metadata.sorted_tables  # each after those that it refers to
    target.prepare()
    with target.writing() as new:
        upgrade(new)
        for table in reversed(tables):
            new.execute(delete(table))
        with source.reading() as old:
            for table in tables:
                rows = old.execute(select(table).execution_options(yield_per=_BATCH_ROWS))
                for batch in rows.partitions():
                    with target.explained():  # or the source would take the blame
                        new.execute(insert(table), [row._asdict() for row in batch])
                # Versions and the buttons in old messages refer to ids, so none may come again.
                if "id" in table.c and (
                    last := max(
                        old.scalar(select(func.max(table.c.id))) or 0,
                        source.last_id(old, table),
                        target.last_id(new, table),
                    )
                ):
                    target.set_last_id(new, table, last)
