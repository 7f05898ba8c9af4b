"""The fault run: `oshaberi run` against both local servers, with everything going wrong.

    python -m benchmarks.faults [--messages N] [--chats N] [--kills N] [--seed N]

Afterwards each message is traced through the database to what the servers received.
"""

import argparse
import asyncio
import random
import sqlite3
import tempfile
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from bot.config import Config
from bot.storage.entries import STALE_SECONDS, WAITING
from bot.storage.key import load_key
from tests.servers.crowd import PHRASES, Crowd, Speaker, gathered

GAP_SECONDS = 0.04  # between messages, on average
LOCK_SECONDS = STALL_SECONDS = 0.7
SAID_WHILE_DOWN, SLASH_COMMANDS, IN_BURSTS = 0.1, 0.2, 0.15


class Plan(NamedTuple):
    messages: int = 2000
    chats: int = 200
    kills: int = 20
    seed: int = 0
    long_stall: bool = True  # one poll is held until the bot gives it up, which takes 35 s


@dataclass
class Said:
    speaker: Speaker
    text: str
    event: str  # its id, as the adapter names it
    life: int  # how many kills came before it
    heard: bool = True  # false on Discord while the bot is down
    too_old: bool = False
    interaction: Any = None


@dataclass
class Run:
    crowd: Crowd
    plan: Plan
    said: list[Said] = field(default_factory=list)
    muted: set[object] = field(default_factory=set)  # chats that have shut the bot out
    # How many messages each server had from the bot, at each kill.
    kills: list[dict[object, int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rng = random.Random(self.plan.seed)
        chats = map(self.crowd.add_chat, range(self.plan.chats))
        self._speakers = [speaker for chat in chats for speaker in chat]
        self._up_next = self._speakers[:1]
        self._locks: list[asyncio.Future[None]] = []

    async def play(self) -> None:
        crowd, lives = self.crowd, self.plan.kills + 1
        for life in range(lives):
            count = self.plan.messages * (life + 1) // lives - len(self.said)
            early = max(1, round(count * SAID_WHILE_DOWN))
            for number in range(early):
                self._say(is_up=False, too_old=number % 4 == 1)
            if life == lives - 1 and self.plan.long_stall:
                crowd.tg.stall_next("getUpdates")
            async with crowd.bot() as process:
                await crowd.until(lambda: crowd.dc.connected, process)
                await self._talk(count - early, process)
                await (self._finish(process) if life == lives - 1 else self._kill(process))

    async def _talk(self, count: int, process: asyncio.subprocess.Process) -> None:
        troubles = defaultdict[int, list[Callable[[], object]]](list)
        for trouble in self._troubles():
            troubles[self._rng.randrange(count)].append(trouble)
        newest = partial(self.crowd.rows, "SELECT max(id) FROM exchanges")
        before = newest()
        for number in range(count):
            # The first messages meet a model that is loading. In one life in four, they all may.
            if number == count // 2 and len(self.kills) % 4 != 3:
                await self.crowd.until(lambda: newest() != before or not self._is_busy(), process)
            for trouble in troubles[number]:
                trouble()
            self._say(is_up=True)
            await asyncio.sleep(self._rng.expovariate(1 / GAP_SECONDS))

    def _troubles(self) -> list[Callable[[], object]]:
        """Each of these happens once in each life."""
        dc, tg, later = self.crowd.dc, self.crowd.tg, asyncio.get_running_loop().call_later
        return [
            lambda: tg.fail_next("sendMessage", 429),
            lambda: tg.fail_next("sendMessage", 502, times=2),
            lambda: tg.fail_next("getUpdates", 500),
            lambda: later(STALL_SECONDS, tg.stall_next("getUpdates").end),
            lambda: dc.fail_next("create_message", 429, times=2, everywhere=True),
            lambda: dc.fail_next("create_message", 503),
            lambda: dc.fail_next("create_message", 500, acted=True),
            lambda: dc.fail_next("followup", 429),
            lambda: dc.fail_next("get_channel", 503),
            lambda: (dc.fail_next("gateway", 502), dc.drop()),
            lambda: self._locks.append(asyncio.ensure_future(asyncio.to_thread(self._lock))),
            lambda: self._mute(tg, private=True),
            lambda: self._mute(dc, private=False),
        ]

    def _say(self, *, is_up: bool, too_old: bool = False) -> None:
        rng, crowd = self._rng, self.crowd
        if self._up_next:
            speaker = self._up_next.pop()
        else:
            speaker = (
                self.said[-1].speaker if rng.random() < IN_BURSTS else rng.choice(self._speakers)
            )
        said = Said(speaker, rng.choice(PHRASES["en"]).format(len(self.said)), "", len(self.kills))
        if speaker.server is crowd.tg:
            message = speaker.say(said.text, age=too_old * (STALE_SECONDS + 60))
            said.event, said.too_old = f"{crowd.tg.bot.id}:{speaker.chat.id}:{message.id}", too_old
        else:
            said.heard = crowd.dc.is_heard(speaker.chat)
            if is_up and rng.random() < SLASH_COMMANDS:
                said.interaction = speaker.slash(said.text)
            said.event = str((said.interaction or speaker.say(said.text)).id)
        self.said.append(said)

    def _mute(self, server: Any, *, private: bool) -> None:
        """For a few seconds a person blocks the bot, or a channel takes away its permission."""
        speakers = [s for s in self._speakers if s.server is server and s.private == private]
        speaker = self._rng.choice([s for s in speakers if not getattr(s.chat, "parent", None)])
        chat, later = speaker.chat, asyncio.get_running_loop().call_later
        self.muted.add(chat)
        self._up_next.append(speaker)
        if private:
            server.block(chat)
            later(10, setattr, chat, "blocked", False)
        else:
            server.deny(chat, "send_messages")
            later(10, server.deny, chat)

    def _lock(self) -> None:
        with closing(sqlite3.connect(self.crowd.database, 60, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            time.sleep(LOCK_SECONDS)

    def _is_busy(self) -> bool:
        return bool(self.crowd.tg.pending or WAITING in self.crowd.endings())

    async def _kill(self, process: asyncio.subprocess.Process) -> None:
        """Two kills in three wait for the worst moment: a reply has arrived, unknown to the bot."""
        dc, tg = self.crowd.dc, self.crowd.tg
        moments = [(tg, "sendMessage"), (dc, "create_message"), None]
        if moment := moments[len(self.kills) % len(moments)]:
            stall = moment[0].stall_next(moment[1], acted=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(stall.begun.wait(), 1)
            asyncio.get_running_loop().call_soon(stall.end)
        process.kill()
        dc.drop(resumable=False)
        await process.wait()
        await asyncio.sleep(0.1)  # its last requests may still be on their way
        await asyncio.gather(*self._locks)
        self.kills.append({server: len(server.sent) for server in (dc, tg)})

    async def _finish(self, process: asyncio.subprocess.Process) -> None:
        await asyncio.gather(*self._locks)
        quiet_since = time.monotonic()

        def is_over() -> bool:
            nonlocal quiet_since
            if self._is_busy() or not self.crowd.dc.connected:
                quiet_since = time.monotonic()
            return time.monotonic() - quiet_since > 1

        await self.crowd.until(is_over, process)
        process.terminate()
        assert await process.wait() == 0, self.crowd.log.read_text()


class Audit:
    """What became of each message. `faults` lists every broken promise."""

    def __init__(self, run: Run) -> None:
        self.outcomes, self.seen, self.faults = Counter[str](), Counter[str](), list[str]()
        self._run, crowd = run, run.crowd
        self._key = key = load_key(Config.parse(crowd.settings()), create=False)
        self._inbox = {row[0]: row[1:] for row in crowd.rows("SELECT digest, id, state FROM inbox")}
        self._exchanges = {
            entry: (number, key.open(prompt), key.open(reply))
            for entry, number, prompt, reply in crowd.rows(
                "SELECT entry, id, prompt, reply FROM exchanges"
            )
        }
        self._copies = defaultdict[int, list[tuple[int, int, Any]]](list)  # by exchange
        self._notices, self._unsure = Counter[object](), Counter[object]()  # by chat
        for server in (crowd.dc, crowd.tg):
            self._read_sent(server)
        conversations = defaultdict[Speaker, list[Said]](list)
        for said in run.said:
            conversations[said.speaker].append(said)
        for conversation in conversations.values():
            self._follow(conversation)
        for copies in self._copies.values():  # an earlier life may have sent what a later could not
            self._expect(_chat_of(copies[0][2]) in run.muted, "a reply to nothing", copies)
        surplus = self._notices - self._unsure
        self._expect(not surplus, "a notice with no refusal", surplus)
        self._expect(crowd.rows("PRAGMA integrity_check") == [("ok",)], "a damaged database", "")
        self._expect("Traceback" not in (log := crowd.log.read_text()), "a traceback", log)
        for call in (*crowd.dc.refused, *crowd.tg.refused):
            self._expect(call.error == "Unknown interaction", "an invalid request", call)

    def _entry(self, said: Said) -> tuple[int, str] | None:
        return self._inbox.get(self._key.digest(f"{said.speaker.platform}:{said.event}"))

    def _read_sent(self, server: Any) -> None:
        """A reply's rating buttons name its exchange."""
        kills = [each[server] for each in self._run.kills]
        last_words = {}
        for place, message in enumerate(server.sent):
            life = bisect_right(kills, place)
            last_words[life, _chat_of(message), _asker(message)] = message
            if message.buttons:
                exchange = int(message.buttons[0].data.split()[-1])
                self._copies[exchange].append((place, life, message))
            else:
                self._notices[_chat_of(message)] += 1
                self.seen[f"told: {message.text}"] += 1
        for (life, chat, _), message in last_words.items():  # a kill may have kept it unrecorded
            self._unsure[chat] += life < len(kills) and not message.buttons
        self.seen.update(f"status {call.status}" for call in server.failed)
        self.seen["resumed"] += len(server.calls_to("resume"))

    def _follow(self, conversation: list[Said]) -> None:
        burst: list[str] = []
        places: list[int] = []
        for index, said in enumerate(conversation):
            if (found := self._entry(said)) is None:
                self.outcomes[self._why_missing(said, conversation[index + 1 :])] += 1
                continue
            entry, state = found
            self.outcomes[state] += 1
            self._expect(said.heard, "a replay of what was said while the bot was down", said)
            self._expect(state != WAITING, "left waiting", said)
            self._expect((state == "stale") == said.too_old, f"{state}, wrongly", said)
            chat = said.speaker.chat
            if state == "answered":
                places += self._check_answer(said, entry, "\n".join([*burst, said.text]))
            elif state == "refused":
                self._notices[chat] -= 1
                self._expect(self._notices[chat] >= 0, "refused in silence", said)
            elif state == "undeliverable":
                self._expect(chat in self._run.muted, "given up for no reason", said)
            if state != "stale":
                burst = [*burst, said.text] if state == "merged" else []
        self._expect(not burst, "merged into nothing", burst)
        self._expect(places == sorted(places), "answered out of order", conversation)

    def _check_answer(self, said: Said, entry: int, asked: str) -> list[int]:
        """Returns the reply's places among all that its server received."""
        exchange, prompt, reply = self._exchanges.get(entry, (0, None, None))
        copies = self._copies.pop(exchange, [])
        self._expect(prompt == asked, "not answered whole", said)
        self._expect(bool(copies), "marked answered, but never received", said)
        for _, _, message in copies:
            is_right = message.text.replace("\\", "") == reply
            self._expect(is_right and _chat_of(message) is said.speaker.chat, "astray", said)
        for (_, life, _), (_, next_life, _) in pairwise(copies):
            self._expect(life < next_life, "answered twice with no kill between", said)
            self.seen[f"sent again after a kill, on {said.speaker.platform}"] += 1
        return [place for place, _, _ in copies]

    def _why_missing(self, said: Said, later: list[Said]) -> str:
        """Only Discord's may miss the inbox, since it delivers nothing twice."""
        if not said.heard:
            return "not received: said on Discord while the bot was down"
        if said.interaction and not said.interaction.callback:
            return "not received: a slash command that Discord showed as failed"
        was_overtaken = any(each.life == said.life and self._entry(each) for each in later)
        was_killed = said.life < len(self._run.kills)
        self._expect(said.speaker.platform == "discord", "lost", said)
        self._expect(was_killed and not was_overtaken, "lost with no kill to blame", said)
        return "not received: on its way from Discord at a kill"

    def _expect(self, holds: bool, fault: str, evidence: object) -> None:
        if not holds:
            self.faults.append(f"{fault}: {evidence}")


def _chat_of(message: Any) -> object:
    return getattr(message, "chat", None) or message.channel


def _asker(message: Any) -> object:
    """None in a private chat on Telegram, where a reply names no message."""
    if interaction := getattr(message, "interaction", None):
        return interaction.user
    asked = getattr(message, "reply_to", None) or getattr(message, "reference", None)
    return asked and asked.author


async def fault_run(plan: Plan, home: Path) -> Audit:
    async with gathered(home) as crowd:
        run = Run(crowd, plan)
        await run.play()
        return Audit(run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("messages", "chats", "kills", "seed"):
        parser.add_argument(f"--{name}", type=int, default=Plan._field_defaults[name])
    with tempfile.TemporaryDirectory() as folder:
        audit = asyncio.run(fault_run(Plan(**vars(parser.parse_args())), Path(folder)))
    for counts in (audit.outcomes.most_common(), sorted(audit.seen.items())):
        print(*(f"{count:5}  {what}" for what, count in counts), "", sep="\n")
    print(*audit.faults, f"{len(audit.faults)} faults", sep="\n")
    raise SystemExit(bool(audit.faults))
