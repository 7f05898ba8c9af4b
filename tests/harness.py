"""Running the real bot: in the test's event loop, or as the `oshaberi` command."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

from typer.testing import CliRunner

from bot.app import assemble, platform_adapters, serve
from bot.cli import app
from bot.config import Config
from bot.storage import entries
from bot.storage.log import read_log
from bot.storage.opening import open_database

OSHABERI = [sys.executable, "-m", "bot"]


@asynccontextmanager
async def running(*servers):
    """The bot, connected to `servers`. Yields its database."""
    config = Config.load()
    with open_database(config, create=True) as database:
        services = assemble(config, database)
        task = asyncio.create_task(serve(services, platform_adapters(config)))
        try:
            for server in servers:
                await server.ready()
            yield database
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


async def settled(database):
    """The log, once nothing is waiting."""
    async with asyncio.timeout(30):
        for platform in ("discord", "telegram"):
            while await database.run(entries.waiting, platform):
                await asyncio.sleep(0.01)
    return logged(database)


def logged(database):
    return list(read_log(Config.load(), database))


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


async def ask(tg, text, **options):
    """Say something on Telegram, and return the bot's next message."""
    tg.say(text, **options)
    return await tg.reply()


async def vote(tg, message, label, **who):
    """Press a button on Telegram, and return the text that pops up."""
    return (await tg.acknowledged(tg.press(message, label, **who))).get("text")


async def opt_in(tg, **who):
    tg.press(await ask(tg, "/optin", **who), "I agree", by=who.get("by"))
    assert "Thank you" in (await tg.reply()).text


async def eventually(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (found := condition()):
            await asyncio.sleep(0.02)
    return found


async def cli(*arguments):
    """A command's output, from this process, which has torch loaded already."""
    result = await asyncio.to_thread(
        CliRunner().invoke, app, list(map(str, arguments)), catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    if "--json" in arguments:
        return [json.loads(line) for line in result.stdout.split("\n") if line]
    return result.stdout


def oshaberi(*arguments, stdin="", cwd=None, **settings):
    return subprocess.run(
        [*OSHABERI, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | settings,
        cwd=cwd,
        timeout=300,
    )


@asynccontextmanager
async def process(*arguments, log, **settings):
    with log.open("ab") as output:
        child = await asyncio.create_subprocess_exec(
            *OSHABERI, *arguments, stdout=output, stderr=output, env=os.environ | settings
        )
        try:
            yield child
        finally:
            if child.returncode is None:
                child.terminate()
            await asyncio.wait_for(child.wait(), 30)


def records(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n") if line]


def failure(result):
    """The one line that a failed command must end with."""
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr.strip().splitlines()[-1]
