"""Many people in many chats on both servers, and the `oshaberi run` process that serves them."""

import asyncio
import os
import sqlite3
import sys
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

from tests.servers.discord_server import DiscordServer
from tests.servers.telegram_server import TelegramServer

PLENTY = 1_000_000
PHRASES = {
    "en": ("I have {} cats", "I walked {} miles today", "do you like the number {}?"),
    "zh": ("我今天走了 {} 步", "这本书有 {} 页"),
    "ja": ("今日は {} 歩あるきました", "この本は {} ページあります"),
}


@dataclass(eq=False)
class Speaker:
    """One person in one chat, which is one conversation."""

    server: DiscordServer | TelegramServer = field(repr=False)
    chat: object
    person: object
    private: bool

    @property
    def platform(self):
        return "discord" if isinstance(self.server, DiscordServer) else "telegram"

    def say(self, text, **how):
        where = {"channel" if self.platform == "discord" else "chat": self.chat}
        write = self.server.say if self.private else self.server.mention
        return write(text, by=self.person, **where, **how)

    def slash(self, text):
        return self.server.slash("chat", {"text": text}, by=self.person, channel=self.chat)


class Crowd:
    def __init__(self, dc, tg, home):
        self.dc, self.tg, self.home = dc, tg, home
        self.log, self.database = home / "log.txt", home / "data" / "oshaberi.db"
        dc.shards = dc.max_concurrency = 2
        self._guilds = [dc.add_guild(f"Server {number}") for number in range(8)]

    def add_chat(self, number):
        """The people of a new chat. Half the chats are Telegram's, and half have two people."""
        dc, tg, guild = self.dc, self.tg, self._guilds[number // 8 % len(self._guilds)]
        server, private = (tg, dc)[number % 2], number % 4 < 2
        people = [server.add_user(f"person{number}{letter}") for letter in "ab"[: 2 - private]]
        if private:
            chat = server.dm(people[0])
        elif server is tg:
            chat = tg.add_group(f"Group {number}")
        elif number % 8 == 3:
            chat = dc.add_channel(f"channel-{number}", guild)
        else:
            chat = dc.add_thread(f"thread-{number}", guild.channels[0], announced=False)
        return [Speaker(server, chat, person, private) for person in people]

    def settings(self, **changes):
        """The limits are out of the way, and replies are short, so that most time is the bot's."""
        ours = {
            "home": self.home,
            "discord_api_url": self.dc.api_url,
            "discord_gateway_url": self.dc.gateway_url,
            "discord_token": self.dc.token,
            "telegram_api_url": self.tg.api_url,
            "telegram_token": self.tg.token,
            "chat_model": "builtin",
            "max_tokens": 4,
            **dict.fromkeys(("person_rate", "chat_rate", "queue_limit"), PLENTY),
        }
        return {f"OSHABERI_{name.upper()}": str(value) for name, value in (ours | changes).items()}

    def rows(self, query):
        with closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(query).fetchall()

    def endings(self):
        return dict(self.rows("SELECT state, count(*) FROM inbox GROUP BY state"))

    async def until(self, condition, process):
        """Counts its looks, not the clock, so that a machine may sleep during a long run."""
        for _ in range(6000):
            if condition():
                return
            assert process.returncode is None, self.log.read_text()
            await asyncio.sleep(0.05)
        raise AssertionError(f"Waited five minutes, with {self.endings()}\n{self.log.read_text()}")

    @asynccontextmanager
    async def bot(self, **settings):
        """The process, which is killed on leaving if it is still running."""
        others = {k: v for k, v in os.environ.items() if not k.startswith("OSHABERI_")}
        with self.log.open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "bot", "run"),
                stdout=log,
                stderr=log,
                env=others | self.settings(**settings) | {"OMP_NUM_THREADS": "1"},
            )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()


@asynccontextmanager
async def gathered(home):
    home.mkdir(parents=True, exist_ok=True)
    async with DiscordServer() as dc, TelegramServer() as tg:
        dc.timeout = tg.timeout = 60
        yield Crowd(dc, tg, home)
