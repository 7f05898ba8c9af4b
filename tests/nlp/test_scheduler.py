import asyncio
import threading

import pytest

from nlp import memory
from nlp.chat import scheduler
from nlp.chat.model import BusyError
from nlp.chat.scheduler import Scheduler


class Model:
    """Has room for `room` replies, writes nothing until it is let, and notes each token."""

    def __init__(self, room):
        self.room, self.writing, self.tokens = room, 0, []
        self.begun, self.let = threading.Event(), threading.Event()

    @property
    def full(self):
        return self.writing >= self.room

    def write(self, tokens):
        self.writing += 1
        try:
            self.begun.set()
            assert self.let.wait(60)
            for token in tokens:
                self.tokens.append(token)
                yield token
        finally:
            self.writing -= 1


async def queued(turns, model, *asked):
    """A task for each (chat, tokens), with the first running and the rest waiting behind it."""

    async def whole(chat, tokens):
        return "".join([piece async for piece in turns.run(model.write(tokens), model, chat)])

    tasks = [asyncio.create_task(whole(*each)) for each in asked]
    await asyncio.to_thread(model.begun.wait, 60)
    return tasks


async def test_quiet_chats_go_ahead_of_a_flood():
    model = Model(room=1)
    flood = [("loud", letter) for letter in "abcd"]
    tasks = await queued(Scheduler(), model, *flood, ("one", "X"), ("one", "Y"), ("other", "Z"))
    model.let.set()
    await asyncio.gather(*tasks)
    assert "".join(model.tokens) == "aXZbYcd"


async def test_a_reply_joins_as_soon_as_another_leaves():
    model = Model(room=2)
    tasks = await queued(Scheduler(), model, (1, "aaaaaa"), (2, "bb"), (3, "cc"))
    model.let.set()
    assert await asyncio.gather(*tasks) == ["aaaaaa", "bb", "cc"]
    assert "".join(model.tokens) == "ababacacaa"


async def test_the_queue_is_bounded_and_one_chat_cannot_fill_it(monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_WAITING", 3)
    monkeypatch.setattr(scheduler, "MOST_WAITING_FROM_ONE_CHAT", 2)
    model, turns = Model(room=1), Scheduler()
    tasks = await queued(turns, model, (0, "a"))
    tasks += await queued(turns, model, (1, "b"), (1, "c"), (1, "d"), (2, "e"), (3, "f"))
    model.let.set()
    results = await asyncio.gather(*tasks, return_exceptions=True)
    assert "".join("-" if isinstance(each, BusyError) else each for each in results) == "abc-e-"


async def test_a_cancelled_reply_stops_within_a_token_or_never_starts():
    model = Model(room=1)
    running, waiting, last = await queued(Scheduler(), model, (1, "aaaa"), (2, "b"), (3, "c"))
    running.cancel()
    waiting.cancel()
    await asyncio.wait([running, waiting])
    model.let.set()
    assert await last == "c"
    assert model.tokens == ["a", "c"]


async def test_one_reply_failing_leaves_the_others():
    model = Model(room=2)
    broken, sound = await queued(Scheduler(), model, (1, map(chr, [97, -1])), (2, "bbb"))
    model.let.set()
    assert await sound == "bbb"
    with pytest.raises(ValueError, match="chr"):
        await broken


def test_free_memory_is_within_the_limits_of_every_enclosing_group(tmp_path, monkeypatch):
    (tmp_path / "own").write_text("0::/slice/unit\n")
    for group, limit in (("slice", "9000"), ("slice/unit", "max")):
        (tmp_path / group).mkdir()
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
        (tmp_path / group / "memory.current").write_text("8000\n")
        (tmp_path / group / "memory.stat").write_text("anon 7500\ninactive_file 500\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.available_memory() == 1500
