"""With TEST_POSTGRES_URL set, as `.ci/with-postgres` sets it, every test's database is there."""

import os
import uuid

import pytest

SERVER = os.environ.get("TEST_POSTGRES_URL")

needed = pytest.mark.skipif(not SERVER, reason="needs PostgreSQL; see .ci/with-postgres")
not_needed = pytest.mark.skipif(bool(SERVER), reason="is about SQLite")


def empty_database():
    """A URL. A schema of its own serves as well as a database, and is much quicker to make."""
    name = f"test_{uuid.uuid4().hex}"
    sql(SERVER, f"CREATE SCHEMA {name}")
    return f"{SERVER}?options=-csearch_path%3D{name}&application_name={name}"


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def cut_off(url):
    """End every connection made with this URL, as a restart of the server would."""
    sql(
        url,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = current_schema() AND pid <> pg_backend_pid()",
    )
