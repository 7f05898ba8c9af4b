import asyncio
import json
import multiprocessing
import os
import shutil
import signal
import stat
import time
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile, ZipInfo

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import select

from bot.app import only_copy
from bot.config import Config, default_env_file
from bot.messages import Event, Place
from bot.storage import answers, consent, entries, erasure, ledger, rules, versions, votes
from bot.storage.answers import Lesson
from bot.storage.backup import archive, making, restoring, settings
from bot.storage.backup.archive import Manifest, Writer
from bot.storage.key import Key, key_path
from bot.storage.material import Origin
from bot.storage.opening import open_database
from bot.storage.preferences import Scope
from bot.storage.schema import Base
from nlp.chat import sources
from nlp.errors import OshaberiError
from tests import postgres
from tests.harness import ask, cli, logged, on_disk, running
from tests.stored import FIRST_KEY, first_format, log, prompts_in, sql

GROUP = Scope.group_chat("telegram", "-100")


def consenting(database, author):
    event = Event(f"/optin {author}", Place("telegram", "chat"), author)
    entry = database.call(entries.store, event)
    database.call(consent.give, entry)
    database.call(entries.end, entry, "answered")
    return log(database, f"{author} speaks", author=author)


def retrained(database, exchange, language="en"):
    config = Config.load()
    version = database.call(versions.begin, config, language, [Origin("reply", exchange)])
    version.folder.mkdir(parents=True)
    (version.folder / "adapter_model.safetensors").write_text(f"learnt from {exchange}")
    adapter = {"base_model_name_or_path": version.base}
    (version.folder / "adapter_config.json").write_text(json.dumps(adapter))
    database.call(versions.conclude, config, version, "better", promote=True)
    return version


def serving(database, language="en"):
    return database.call(versions.serving, Config.load(), language)


def every_row(database):
    with database.backend.reading() as connection:
        return {
            name: set(connection.execute(select(t))) for name, t in Base.metadata.tables.items()
        }


def restore(file, *ledgers, overwrite=False):
    return restoring.restore(Config.load(), default_env_file(), file, ledgers, overwrite=overwrite)


def reopened():
    return open_database(Config.load(), create=False)


@pytest.fixture
def move_house(tmp_path, monkeypatch):
    """Go to an empty home folder, and an empty database, with only the key."""

    def move(on_postgres=bool(postgres.SERVER)):
        key = key_path(Config.load())
        for name in [name for name in os.environ if name.startswith("OSHABERI_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("OSHABERI_HOME", str(new := tmp_path / f"new {time.time_ns()}"))
        if on_postgres:
            monkeypatch.setenv("OSHABERI_DATABASE_URL", postgres.empty_database())
        (new / "config").mkdir(parents=True)
        shutil.copy(key, new / "config")
        return new

    return move


@pytest.fixture
def saved(database, tmp_path):
    """A backup in which English has learnt from Alice, and Japanese from Bob."""
    retrained(database, consenting(database, "alice"))
    retrained(database, consenting(database, "bob"), "ja")
    making.back_up(Config.load(), database, file := tmp_path / "saved.zip")
    return SimpleNamespace(file=file, config=Config.load())


@pytest.mark.parametrize("on_postgres", [False, pytest.param(True, marks=postgres.needed)])
async def test_every_row_arrives_and_no_id_comes_again(database, tmp_path, move_house, on_postgres):
    exchange = consenting(database, "alice")
    database.call(votes.cast, Event("v", Place("telegram", "chat"), "bob"), exchange, up=True)
    database.call(answers.add, GROUP, Lesson("你好?", "はい", "bob", "alice", exchange), live=True)
    database.call(rules.add, "blocked", Scope.person("telegram", "9"))
    retrained(database, exchange)
    last = log(database, "gone", author="carol")
    await erasure.forget(Config.load(), database, "telegram", "carol")
    [made] = await cli("data", "backup", "--out", f"{tmp_path}/backups/", "--json")
    assert Path(made["file"]).parent.name == "backups"
    before = every_row(database)
    move_house(on_postgres)
    await cli("data", "restore", made["file"])
    with reopened() as restored:
        assert every_row(restored) == before
        assert (serving(restored) / "adapter_model.safetensors").read_text() == "learnt from 1"
        assert log(restored, "new") == last + 1


async def test_an_archive_is_private_and_holds_no_secret(database, home, tmp_path, monkeypatch):
    model = shutil.copytree(sources.locate("builtin", "en"), tmp_path / "mine")
    key = key_path(Config.load())
    shutil.copy(key, model)
    (model / "link").symlink_to(key)
    (model / ".env").write_text("hunter2")
    for name, value in {
        "TELEGRAM_TOKEN": "1:hunter2",
        "TELEGRAM_API_URL": "http://me:hunter2@proxy.invalid/tg",
        "CHAT_MODEL_ZH": "http://model.invalid/v1?key=hunter2",
        "CHAT_MODEL_EN": str(model),
        "CHAT_SERVER_KEY": "hunter2",
    }.items():
        monkeypatch.setenv(f"OSHABERI_{name}", value)
    log(database, "buried treasure")
    said = await cli("data", "backup", "--out", file := tmp_path / "a.zip")
    assert str(key) in said
    assert file.stat().st_mode & 0o777 == 0o600
    with ZipFile(file) as zipped:
        content = b"".join(map(zipped.read, zipped.namelist()))
    assert b"http://proxy.invalid/tg" in content
    for secret in (b"hunter2", b"buried treasure", b"postgresql://", key.read_bytes().strip()):
        assert secret not in content
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.zip", "home", "mine"]
    with pytest.raises(OshaberiError, match="is not a backup"):
        await cli("data", "backup", "--out", key)


async def test_settings_and_own_models_move_too(database, tmp_path, monkeypatch, move_house):
    model = shutil.copytree(sources.locate("builtin", "en"), tmp_path / "my model")
    mine = {"CHAT_MODEL_EN": model, "FILTER_WORDS": 'a "b",ばか # \\n', "MAX_TOKENS": 9}
    for name, value in (mine | {"WORD_FILTER": "false", "CHAT_SERVER_KEY": "k"}).items():
        monkeypatch.setenv(f"OSHABERI_{name}", str(value))
    retrained(database, consenting(database, "alice"))
    old = Config.load()
    making.back_up(old, database, file := tmp_path / "a.zip")
    home = move_house()
    default_env_file().write_text("# mine\nOSHABERI_MAX_TOKENS=7\n")
    done = restore(file)
    new = Config.load()
    assert (done.overruled, done.missing) == (["OSHABERI_MAX_TOKENS"], ["OSHABERI_CHAT_SERVER_KEY"])
    assert (new.filter_words, new.word_filter, new.max_tokens) == (old.filter_words, False, 7)
    assert Path(new.model_for("en")).is_relative_to(home)
    for original in model.iterdir():
        assert Path(new.model_for("en"), original.name).read_bytes() == original.read_bytes()
    with reopened() as restored:
        adapter = json.loads((serving(restored) / "adapter_config.json").read_text())
    assert adapter["base_model_name_or_path"] == new.model_for("en")
    assert restore(file, overwrite=True).added == []


@pytest.mark.parametrize("place", ["the same home", "another home", "another machine"])
async def test_the_forgotten_stay_forgotten(database, saved, home, tmp_path, move_house, place):
    [(sealed,)] = sql(database, "SELECT prompt FROM exchanges WHERE author = 'alice'")
    await erasure.forget(saved.config, database, "telegram", "alice")
    await erasure.opt_out(saved.config, database, "telegram", "bob")
    carried = []
    if place != "the same home":
        old, home = home, move_house()
    if place == "another machine":
        carried = [ledger.path(saved.config).rename(tmp_path / "carried.txt")]
        shutil.rmtree(old)
    assert restore(saved.file, *carried, overwrite=True).people == 2
    assert sealed[20:60] not in on_disk(home)
    assert b"learnt from" not in on_disk(home)
    with reopened() as restored:
        assert [(row.prompt, row.trainable) for row in logged(restored)] == [("bob speaks", False)]
        assert sql(restored, "SELECT count(*) FROM consents") == [(0,)]
        assert serving(restored) is serving(restored, "ja") is None
    assert len(list(ledger.read(ledger.path(Config.load())))) == 2


async def test_someone_who_came_back_before_the_backup_stays(database, tmp_path, move_house):
    config = Config.load()
    await erasure.forget(config, database, "telegram", "alice")
    log(database, "back again")
    log(database, "asked, but not yet erased", author="bob")
    ledger.note(config, "forget", ledger.name_of(database.key, "telegram", "bob"))
    making.back_up(config, database, file := tmp_path / "a.zip")
    move_house()
    restore(file)
    with reopened() as restored:
        assert prompts_in(restored) == ["back again"]


def test_a_lost_ledger_is_named(saved, caplog):
    restore(saved.file, overwrite=True)
    assert "ledger" not in caplog.text
    ledger.path(saved.config).unlink()
    assert restore(saved.file, overwrite=True).versions == ["en-1", "ja-2"]
    assert "restore again with --ledger" in caplog.text


def test_a_version_withdrawn_during_the_backup_is_left_out(database, saved, monkeypatch):
    def meanwhile(config):
        asyncio.run(erasure.opt_out(config, database, "telegram", "alice"))
        return {}

    with versions.training_lock(saved.config), only_copy(database):
        half_made = database.call(versions.begin, saved.config, "zh", [])
        half_made.folder.mkdir()
        monkeypatch.setattr(settings, "own_models", meanwhile)
        assert making.back_up(saved.config, database, saved.file).versions == ["ja-2"]
        assert half_made.folder.exists()
    assert b"learnt from 1" not in saved.file.read_bytes()


async def test_a_restored_bot_answers_only_what_is_new(tg, database, tmp_path):
    event = Event("1", Place("telegram", str(tg.alice.id), private=True), str(tg.alice.id), "/help")
    database.call(entries.store, event)
    making.back_up(Config.load(), database, file := tmp_path / "a.zip")
    restore(file, overwrite=True)
    assert sql(database, "SELECT state FROM inbox") == [("stale",)]
    async with running(tg):
        assert "is encrypted" in (await ask(tg, "/privacy")).text


@postgres.needed
def test_an_installation_moves_to_postgres_in_place(tmp_path, monkeypatch):
    url = os.environ["OSHABERI_DATABASE_URL"]
    monkeypatch.delenv("OSHABERI_DATABASE_URL")
    with open_database(Config.load(), create=True) as old, only_copy(old):
        retrained(old, consenting(old, "alice"))
        making.back_up(Config.load(), old, file := tmp_path / "a.zip")
        before = every_row(old)
        monkeypatch.setenv("OSHABERI_DATABASE_URL", url)
        with pytest.raises(OshaberiError, match="bot is running"):
            restore(file, overwrite=True)
    restore(file, overwrite=True)
    with reopened() as new:
        assert every_row(new) == before
        assert log(new, "next") == 2
        assert serving(new).name == "en-1"


def test_an_older_format_is_migrated(tmp_path, monkeypatch):
    key = Key(FIRST_KEY.encode(), "a file")
    (empty := tmp_path / "empty").touch()
    with ZipFile(file := tmp_path / "old.zip", "w") as zipped:
        writer = Writer(zipped)
        writer.add(archive.DATABASE, first_format(tmp_path / "old.db"))
        writer.add(archive.SETTINGS, empty)
        fields = {"key_origin": key.origin, "key_name": archive.name_of(key), "ledger": str(empty)}
        writer.sign(Manifest(time=0, left_out=[], models={}, files=writer.files, **fields), key)
    monkeypatch.setenv("OSHABERI_ENCRYPTION_KEY", FIRST_KEY)
    restore(file)
    with reopened() as restored:
        assert prompts_in(restored) == ["hello", "你好", "こんにちは"]


def test_refusals_change_nothing(database, saved, monkeypatch, move_house):
    def refused(message, **options):
        with pytest.raises(OshaberiError, match=message):
            restore(saved.file, **options)

    log(database, "newer")
    before = every_row(database)
    refused("Give --overwrite")
    with only_copy(database):
        refused("bot is running", overwrite=True)
    with versions.training_lock(saved.config):
        refused("retraining is running", overwrite=True)
    with pytest.raises(OshaberiError, match="lists no erasures"):
        restore(saved.file, key_path(saved.config), overwrite=True)
    assert every_row(database) == before
    sql(database, "DROP TABLE oshaberi_version")
    refused("another program's", overwrite=True)

    home = move_house()
    key_path(Config.load()).write_bytes(Fernet.generate_key())
    refused("is not the key to")
    key_path(Config.load()).unlink()
    refused("needs its key")
    assert on_disk(home) == b""


def test_a_damaged_or_hostile_archive_is_refused(database, saved, tmp_path, move_house):
    whole = saved.file.read_bytes()
    with ZipFile(saved.file) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    manifest = Manifest.model_validate_json(members.pop(archive.MANIFEST))

    def zipped(changes, *, signed_with=None):
        listed = {getattr(name, "filename", name): archive.Content(1, "") for name in changes}
        with ZipFile(saved.file, "w") as file:
            for name, content in (members | changes).items():
                if not (signed_with and name == archive.SIGNATURE):
                    file.writestr(name, content)
            if signed_with:
                forged = manifest.model_copy(update={"files": manifest.files | listed})
                Writer(file).sign(forged, signed_with)
            else:
                file.writestr(archive.MANIFEST, manifest.model_dump_json(indent=1))
        return saved.file.read_bytes()

    link = ZipInfo("versions/en-1/link")
    link.external_attr = stat.S_IFLNK << 16
    outside = [
        "../out",
        "versions/../../../../out",
        str(tmp_path / "out"),
        "versions/a/..\\..\\out",
    ]
    bad = [
        (b"", "not a zip"),
        (whole[:-100], "damaged"),
        (whole.replace(b"learnt from 1", b"learnt from 9"), "Bad CRC"),
        (zipped({"versions/en-1/adapter_model.safetensors": "learnt from 9"}), "has changed"),
        (zipped({"extra": "x"}), "not those that it lists"),
        (zipped({}, signed_with=Key(Fernet.generate_key(), "")), "signature is wrong"),
        *((zipped({name: "x"}, signed_with=database.key), "no place") for name in [*outside, link]),
    ]
    home = move_house()
    for content, message in bad:
        saved.file.write_bytes(content)
        with pytest.raises(OshaberiError, match=message):
            restore(saved.file)
    assert on_disk(home) == key_path(Config.load()).read_bytes()
    assert not list(tmp_path.rglob("out"))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("committed", [False, True])
def test_a_kill_loses_nothing(database, saved, home, committed):
    def dying():
        target = (shutil, "move") if committed else (type(database.backend), "set_last_id")
        setattr(*target, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        restore(saved.file, overwrite=True)

    newer = retrained(database, consenting(database, "carol"))
    before = every_row(database)
    database.backend.close()  # a connection must not cross a fork
    child = multiprocessing.get_context("fork").Process(target=dying)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    if committed:
        with pytest.raises(OshaberiError, match="cut short"):
            reopened()
        restore(saved.file)
    with reopened() as after:
        assert (every_row(after) == before) == newer.folder.exists() == (not committed)
        assert serving(after).name == ("en-1" if committed else newer.name)
    assert not list(home.glob("data/.*"))
