"""What only a database on a server can suffer. `test_storage.py` runs on it as well."""

import asyncio
import socket
import sys
from contextlib import suppress

import pytest
from sqlalchemy import make_url, text

from bot import checks
from bot.app import only_copy
from bot.config import Config
from bot.storage import erasure, ledger, preferences, versions
from bot.storage import postgres as backend
from bot.storage.database import DiskFullError, UnavailableError
from bot.storage.key import key_path
from bot.storage.material import Origin
from bot.storage.opening import open_database
from bot.storage.preferences import INSTALLATION
from nlp.errors import OshaberiError
from tests import postgres
from tests.harness import eventually
from tests.stored import log, prompts_in, sql


@pytest.fixture
def url():
    return Config.load().postgres_url


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


def refusal(monkeypatch, url):
    monkeypatch.setenv("OSHABERI_DATABASE_URL", url)
    with pytest.raises(OshaberiError) as caught:
        checks.database(Config.load())
    assert "hunter" not in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("postgres://me:hunter2@{}/bot", "Cannot use postgresql://{}/bot: Connection refused"),
        ("postgresql://{}/bot?password=hunter2", "Connection refused"),
        ("postgresql://me:hunter2@{}/bot?sslmod=require", 'invalid connection option "sslmod"'),
        ("postgresql://me:p@hunter2@{}/bot", "%40 for any @"),
        ("postgresql://me:hunter/2@{}/bot", "%2F for any /"),
    ],
)
def test_a_bad_address_is_named_without_its_password(monkeypatch, closed_port, form, message):
    host = f"127.0.0.1:{closed_port}"
    assert message.format(host) in refusal(monkeypatch, form.format(host))


def test_a_missing_driver_is_named(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "`postgres` extra" in refusal(monkeypatch, f"postgres://127.0.0.1:{closed_port}/bot")


@postgres.needed
def test_a_wrong_password_is_named(monkeypatch, url):
    assert "authentication failed" in refusal(
        monkeypatch, url.replace(make_url(url).password, "hunter2")
    )


@postgres.needed
def test_another_programs_database_is_refused_untouched(url):
    postgres.sql(url, "CREATE TABLE users (name text)")
    with pytest.raises(OshaberiError, match="another program's"):
        open_database(Config.load(), create=True)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    assert postgres.sql(url, tables) == [("users",)]
    assert not key_path(Config.load()).exists()


@postgres.needed
def test_a_role_that_may_not_create_tables_is_told_so(url):
    [(schema,)] = postgres.sql(url, "SELECT current_schema()")
    postgres.sql(url, f"REVOKE CREATE ON SCHEMA {schema} FROM CURRENT_USER")
    with pytest.raises(OshaberiError, match=r"permission denied.*owner of the database"):
        open_database(Config.load(), create=True)


@postgres.needed
def test_a_full_disk_fails_the_write_alone(database):
    log(database, "kept")
    full = text("DO $$ BEGIN RAISE disk_full USING MESSAGE = 'could not extend file'; END $$")
    with pytest.raises(DiskFullError, match="could not extend file"):
        database.call(lambda tx: tx.session.execute(full))
    assert prompts_in(database) == ["kept"]


@postgres.needed
def test_a_turn_that_never_comes_is_given_up(database, monkeypatch):
    monkeypatch.setattr(backend, "BUSY_SECONDS", 0.05)
    with (
        open_database(Config.load(), create=False) as second,
        database.backend.writing(),
        pytest.raises(UnavailableError, match="has locked"),
    ):
        second.call(preferences.read, INSTALLATION)


@postgres.needed
async def test_a_lost_connection_is_made_again_with_its_locks(database, url, monkeypatch):
    def interrupted(tx):
        preferences.write(tx, INSTALLATION, "half", "done")
        tx.session.flush()
        postgres.cut_off(url)

    monkeypatch.setattr(backend, "WATCH_SECONDS", 0.02)
    config = Config.load()
    with only_copy(database), versions.training_lock(config):
        with pytest.raises(UnavailableError):
            database.call(interrupted)
        assert database.call(preferences.read, INSTALLATION) == {}
        await eventually(lambda: versions.is_training(config), 5)
        with pytest.raises(TimeoutError):
            database.backend.lock("run").acquire()


@postgres.needed
def test_a_bot_that_was_replaced_while_cut_off_stands_still(database, url, monkeypatch):
    monkeypatch.setattr(backend, "WATCH_SECONDS", 60)
    with only_copy(database):
        postgres.cut_off(url)
        with (
            open_database(Config.load(), create=False) as second,
            only_copy(second),
            pytest.raises(UnavailableError, match="Another copy started"),
        ):
            log(database, "twice")
        log(database, "once")
    assert prompts_in(database) == ["once"]


@postgres.needed
@pytest.mark.parametrize("arrives", [True, False])
async def test_a_commit_whose_answer_is_lost_happens_once(database, url, monkeypatch, arrives):
    server, cuts = make_url(url), []

    async def relay(reader, writer, back):
        with suppress(ConnectionError):
            while data := await reader.read(65_536):
                if b"COMMIT\0" in data and cuts:
                    cuts.pop()
                    back.transport.abort()
                    writer.write(data if arrives else b"")
                    break
                writer.write(data)
        writer.close()

    async def connected(*near):
        far = await asyncio.open_connection(server.host, server.port)
        await asyncio.gather(relay(near[0], far[1], near[1]), relay(far[0], near[1], far[1]))

    def write(tx):
        assert preferences.first_time(tx, INSTALLATION, "once")
        cuts.extend(planned)
        planned.clear()

    planned = ["a cut"]
    async with await asyncio.start_server(connected, "127.0.0.1", 0) as wire:
        port = wire.sockets[0].getsockname()[1]
        monkeypatch.setenv("OSHABERI_DATABASE_URL", url.replace(f":{server.port}/", f":{port}/"))
        with await asyncio.to_thread(open_database, Config.load(), create=False) as far_away:
            await far_away.run(write)
    assert cuts == []
    assert database.call(preferences.read, INSTALLATION) == {"once": "done"}


@postgres.needed
async def test_forgetting_on_another_machine_reaches_this_ones_files(database, tmp_path):
    here = Config.load()
    example = Origin("reply", log(database, "secret", platform="terminal"))
    version = database.call(versions.begin, here, "en", [example])
    version.folder.mkdir(parents=True)
    database.call(versions.conclude, here, version, "better", promote=True)
    database.call(versions.use, "en", None)

    there = here.model_copy(update={"home": tmp_path / "another machine"})
    await erasure.forget(there, database, "terminal", "alice")
    assert database.call(versions.listed, there) == []
    vacuums = "SELECT pg_stat_get_vacuum_count('exchanges'::regclass) > 0"
    await eventually(lambda: sql(database, vacuums) == [(True,)], 5)

    await erasure.expire(here, database)
    assert not version.folder.exists()
    assert ledger.path(here).read_text() == ledger.path(there).read_text()
