"""Whether the bot grows, or slows, with use.

    python -m benchmarks.soak memory [--messages N] [--lines N]
    python -m benchmarks.soak fill HOME [--exchanges N]
    python -m benchmarks.soak times HOME

`fill` writes a month's log into a new home folder. `times` uses it up: it erases a person.
"""

import argparse
import asyncio
import os
import random
import tempfile
import time
from collections import deque
from collections.abc import Awaitable, Callable
from itertools import count, islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psutil
from sqlalchemy import func, insert, select, update

from bot.config import Config
from bot.storage import erasure
from bot.storage.database import Transaction
from bot.storage.entries import WAITING
from bot.storage.exchanges import count_by
from bot.storage.opening import open_database
from bot.storage.schema import DAY, Exchange, InboxEntry, Vote
from bot.upkeep import EXPIRY_SECONDS
from tests.harness import running
from tests.servers import DiscordServer, TelegramServer
from tests.servers.crowd import PHRASES, gathered

CHATS, AT_ONCE, READINGS = 200, 200, 10
PEOPLE, PAGE_ROWS = 20_000, 10_000
MONTH = 30 * DAY
REPLIES, ROUNDS = 100, 3


async def memory(messages: int, lines: int) -> None:
    """The real process, in three languages. People write up to `lines` messages at a time, chats
    keep going quiet, and new ones keep coming."""
    rng, phrases = random.Random(0), [each for own in PHRASES.values() for each in own]
    said = 0

    def all_have_ended() -> bool:
        endings = crowd.endings()
        return WAITING not in endings and sum(endings.values()) == said

    with tempfile.TemporaryDirectory() as home:
        async with gathered(Path(home)) as crowd, crowd.bot(burst_seconds=2) as process:
            new_chats = map(crowd.add_chat, count())
            chats = deque(islice(new_chats, CHATS), maxlen=CHATS)
            await crowd.until(lambda: crowd.dc.connected, process)
            bot = psutil.Process(process.pid)
            while said < messages:
                chats.extend(islice(new_chats, 10))
                wave = said + AT_ONCE
                while said < wave:
                    speaker = rng.choice(rng.choice(chats))
                    for _ in range(min(rng.randint(1, lines), wave - said)):
                        said += 1
                        speaker.say(rng.choice(phrases).format(said))
                await crowd.until(all_have_ended, process)
                if said % max(messages // READINGS, 1) < AT_ONCE:
                    megabytes = bot.memory_info().rss / 1e6
                    print(f"{said:7,} messages: {megabytes:6.1f} MB, {crowd.endings()}", flush=True)


def fill(home: Path, exchanges: int) -> None:
    with open_database(Config.parse({"OSHABERI_HOME": str(home)}), create=True) as database:
        if database.call(_count):
            raise SystemExit(f"{home} has a log already. Name a new folder.")
        for first in range(0, exchanges, PAGE_ROWS):
            database.call(_write, range(first, min(first + PAGE_ROWS, exchanges)), exchanges)


def _write(tx: Transaction, numbers: range, total: int) -> None:
    """Half is Telegram's, a quarter is one Discord server's, and a hundredth is Bob's."""
    rng, now = random.Random(numbers.start), time.time()
    server, bob = str(DiscordServer().guild.id), str(TelegramServer().bob.id)
    prompt, reply = tx.key.seal("how was your day?"), tx.key.seal("Quiet, thanks. And yours?")
    exchanges, votes, inbox = [], [], []
    for number in numbers:
        when = now - (MONTH - DAY) * (1 - number / total)
        author = bob if number % 100 == 0 else str(rng.randrange(PEOPLE))
        place = {"platform": "telegram", "server": "", "chat": author, "topic": ""}
        if number % 2:
            place |= {"platform": "discord", "chat": str(rng.randrange(50))}
            place["server"] = server if number % 4 == 1 else str(rng.randrange(1000))
        exchanges.append(
            place
            | {"time": when, "expires_at": when + MONTH, "author": author, "language": "en"}
            | {"model": "builtin", "latency_ms": rng.randrange(2000), "prompt": prompt}
            | {"reply": reply, "overheard": False, "in_context": True, "trainable": False}
        )
        if rng.random() < 0.05:
            votes.append({"exchange": number + 1, "voter": author, "up": True, "time": when})
        if when > now - erasure.REPLAY_SECONDS + 3600:
            known = {"digest": tx.key.digest(str(number)), "platform": place["platform"]}
            inbox.append(known | {"received_at": when, "state": "answered"})
    for table, rows in ((Exchange, exchanges), (Vote, votes), (InboxEntry, inbox)):
        if rows:
            tx.session.execute(insert(table), rows)


async def times(home: Path) -> None:
    """The bot runs in this process, so that the expiry can be set off at will."""
    async with gathered(home) as crowd:
        dc, tg = crowd.dc, crowd.tg
        for name in [name for name in os.environ if name.startswith("OSHABERI_")]:
            del os.environ[name]
        os.environ.update(crowd.settings(burst_seconds=0))

        async def reply_ms() -> float:
            began = time.perf_counter()
            tg.say("how are you today?")
            await tg.reply(lambda message: message.chat is tg.dm())
            return (time.perf_counter() - began) * 1000

        async def beside(name: str, work: Callable[[], Awaitable[Any]], rounds: int) -> None:
            took, slowest = [], []
            for _ in range(rounds):
                began, task = time.perf_counter(), asyncio.ensure_future(work())
                task.add_done_callback(lambda _, at=began: took.append(time.perf_counter() - at))  # type: ignore[misc]
                waits = [await reply_ms()]
                while not task.done():
                    waits.append(await reply_ms())
                await task
                slowest.append(max(waits))
            print(
                f"{name:8} takes {median(took) * 1000:4.0f} ms, "
                f"and the slowest reply beside it {median(slowest):4.0f} ms"
            )

        async def expire() -> None:
            await database.run(_make_due, logged * EXPIRY_SECONDS // MONTH)
            await erasure.expire(Config.load(), database, serving=True)

        async def stats() -> None:
            dc.slash("stats", by=dc.admin)
            assert (await dc.reply()).files

        async def forget() -> None:
            tg.say("/forget confirm", by=tg.bob)
            assert "erased" in (await tg.reply(lambda message: message.chat is not tg.dm())).text

        async with running(dc, tg) as database:
            logged = await database.run(_count)
            if not await database.run(count_by, "telegram", str(tg.bob.id)):
                raise SystemExit(f"{home} is empty, or used up. Fill a new folder.")
            await stats()  # the libraries are imported, and then the context fills
            waits = [await reply_ms() for _ in range(30 + REPLIES)][30:]
            print(
                f"{logged:,} exchanges: a reply takes {median(waits):.0f} ms, "
                f"and {quantiles(waits, n=20)[-1]:.0f} ms at the 95th percentile"
            )
            await beside("expiry", expire, ROUNDS)
            await beside("/stats", stats, ROUNDS)
            await beside("/forget", forget, 1)


def _count(tx: Transaction) -> int:
    return tx.session.execute(select(func.count()).select_from(Exchange)).scalar_one()


def _make_due(tx: Transaction, rows: int) -> None:
    oldest = select(Exchange.id).order_by(Exchange.id).limit(rows)
    tx.session.execute(update(Exchange).where(Exchange.id.in_(oldest)).values(expires_at=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("memory", "fill", "times"))
    parser.add_argument("home", type=Path, nargs="?")
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument("--lines", type=int, default=4)
    parser.add_argument("--exchanges", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if arguments.what == "memory":
        asyncio.run(memory(arguments.messages, arguments.lines))
    elif arguments.home is None:
        parser.error(f"{arguments.what} needs a HOME folder")
    elif arguments.what == "fill":
        fill(arguments.home, arguments.exchanges)
    else:
        asyncio.run(times(arguments.home))
