"""Nothing is lost to a stop, a crash, old age, a full disk or a lack of memory."""

import asyncio
import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from bot import inbox
from bot.config import Config
from bot.messages import Event, Place
from bot.storage import entries, usage
from bot.storage.entries import STALE_SECONDS
from nlp.chat.transformer.chat import TransformerChat
from tests.harness import ask, eventually, running, settled

# The real program, with a model that one message kills while it is at work on the others.
CRASHING_BOT = """
import asyncio, os
from bot.cli import main
from bot.models import ChatModels, Piece

async def reply(self, prompt, **_):
    await asyncio.sleep(0.3 if prompt.text == "poison" else 0.6)
    if prompt.text == "poison":
        os._exit(9)
    yield Piece("Hello.", "fragile")

ChatModels.reply, ChatModels.warm_up = reply, lambda *_: None
main()
"""


def connect():
    return closing(sqlite3.connect(Config.load().database_path, isolation_level=None))


def states(column="state"):
    with connect() as connection:
        return [value for (value,) in connection.execute(f"SELECT {column} FROM inbox ORDER BY id")]


@contextmanager
def full_disk():
    """The kernel refuses this process every write to a file."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_a_stop_finishes_the_reply_in_hand_and_saves_the_rest(tg):
    async with running(tg):
        stall = tg.stall_next("sendMessage")
        tg.say("/help")
        await stall.begun.wait()
        await tg.confirmed(tg.say("/reset"))
        asyncio.get_running_loop().call_later(0.2, stall.end)
    assert states() == ["answered", "waiting"]
    async with running(tg) as database:
        await settled(database)
    assert ["afresh." in message.text for message in tg.sent] == [False, True]


async def test_a_reply_that_a_stop_cuts_short_is_not_blamed_for_it(tg, monkeypatch):
    monkeypatch.setattr(inbox, "CLOSING_SECONDS", 0)
    async with running(tg):
        stall = tg.stall_next("getChatMember")
        tg.say("/settings", by=tg.admin, chat=tg.group)
        await stall.begun.wait()
        assert states("attempts") == [1]
    assert states("attempts") == [0]
    async with running(tg):
        assert "persona" in (await tg.reply()).text


async def test_a_stop_waits_for_a_locked_database_to_take_what_has_come(dc, database):
    with connect() as other_program:
        async with running(dc):
            other_program.execute("BEGIN IMMEDIATE")
            await dc.acknowledged(dc.slash("help"))
            dc.mention("/reset")
            await dc.silence(0.1)
            asyncio.get_running_loop().call_later(0.2, other_program.commit)
    assert states() == ["waiting", "waiting"]


async def test_a_stop_with_the_database_locked_for_good_drops_nothing_in_silence(
    dc, tg, database, monkeypatch
):
    monkeypatch.setattr(inbox, "CLOSING_SECONDS", 0)
    monkeypatch.setattr("bot.storage.database.BUSY_SECONDS", 3600)  # which it must not wait out
    with connect() as other_program:
        async with running(dc, tg):
            other_program.execute("BEGIN IMMEDIATE")
            dc.mention("/help")
            tg.say("/help")
            await tg.silence(0.2)
    assert "try again" in (await dc.reply()).text  # Discord will not deliver it again
    assert not tg.sent
    async with running(tg):
        assert "/chat" in (await tg.reply()).text


async def test_a_message_that_crashes_the_bot_twice_is_set_aside_alone(tg):
    for person, text in ((tg.alice, "hello"), (tg.bob, "poison"), (tg.admin, "hello")):
        tg.say(text, by=person)
    tg.say("/reset", by=tg.bob)

    def start():
        return asyncio.create_subprocess_exec(sys.executable, "-c", CRASHING_BOT, "run")

    for _ in range(2):
        assert await asyncio.wait_for((await start()).wait(), 60) == 9
    bot = await start()
    try:
        await tg.replies(4)
    finally:
        bot.terminate()
        assert await bot.wait() == 0
    assert states() == ["answered", "refused", "answered", "answered"]
    set_aside, next_answer = (each.text for each in tg.sent if each.chat is tg.dm(tg.bob))
    assert "set it aside" in set_aside
    assert "afresh" in next_answer


def test_a_kill_while_saying_that_it_is_set_aside_gives_it_no_new_chance(database):
    stored = database.call(entries.store, Event("1", Place("telegram", "1"), "1", "poison"))
    for crashes, remembered in ((1, 0), (2, 3)):
        for step in (entries.begin, entries.acquit):
            database.call(step, replace(stored, attempts=crashes))
        assert states("attempts") == [remembered]


async def test_a_backlog_goes_stale_but_for_the_privacy_commands(tg):
    for text in ("hello", "/help", "/forget confirm"):
        tg.say(text, age=STALE_SECONDS + 60)
    last = tg.say("/reset", by=tg.bob, age=STALE_SECONDS - 60)
    async with running(tg) as database:
        await tg.confirmed(last)
        await settled(database)
    assert states() == ["stale", "stale", "answered", "answered"]
    assert len(tg.sent) == 2


async def test_what_was_stored_goes_stale_while_the_bot_is_down(tg, database):
    place = Place("telegram", str(tg.dm().id), private=True)
    event = Event("1", place, str(tg.alice.id), "hello", sent_at=time.time() - STALE_SECONDS - 1)
    database.call(entries.store, event)
    async with running(tg):
        await settled(database)
    assert states() == ["stale"]
    assert not tg.sent


async def test_a_full_disk_refuses_each_message_until_there_is_room(dc, tg, monkeypatch):
    monkeypatch.setenv("OSHABERI_ALERT_CHAT", f"discord:{dc.general.id}")
    async with running(dc, tg) as database:
        with full_disk():
            for _ in range(2):
                assert "disk is full" in (await ask(tg, "/help")).text
            assert "Free some disk space" in (await dc.reply()).text
            dc.slash("help", locale="ja")
            assert "ディスクがいっぱい" in (await dc.reply()).text
        assert "/chat" in (await ask(tg, "/help")).text
        await settled(database)
    assert states() == ["answered"]


@pytest.mark.parametrize(
    ("typed", "held_at", "told", "ending"),
    [
        ("hello", "sendChatAction", "disk is full", "refused"),
        ("/reset", "sendMessage", "afresh", "answered"),
        ("/settings", "getChatMember", "persona", "answered"),
    ],
)
async def test_a_disk_that_fills_midway_leaves_nothing_hanging(tg, typed, held_at, told, ending):
    async with running(tg) as database:
        stall = tg.stall_next(held_at)
        tg.mention(typed, by=tg.admin)
        await stall.begun.wait()
        with full_disk():
            stall.end()
            assert told in (await tg.reply()).text
            await tg.silence(0.1)
            assert states() == ["waiting"]
        await eventually(lambda: states() == [ending])
        assert await settled(database) == []
    assert len(tg.sent) == 1


async def test_a_model_out_of_memory_fails_that_request_alone(tg, bot, monkeypatch):
    import torch

    with monkeypatch.context() as patch:
        patch.setattr(TransformerChat, "_read", lambda *_: torch.empty(2**58))
        assert "ran out of memory" in (await ask(tg, "hello")).text
    assert (await ask(tg, "hello")).buttons
    await settled(bot)
    assert states() == ["refused", "answered"]


async def test_gathering_statistics_takes_no_turn_among_the_other_queries(database):
    with connect() as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        held_up = asyncio.create_task(database.run(entries.waiting, "telegram"))
        await asyncio.sleep(0)
        assert await database.run(usage.by_model, Place("telegram", "1")) == []
        assert not held_up.done()
    await held_up
