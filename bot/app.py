"""The running bot: every adapter in one event loop, where one failing leaves the others serving."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from filelock import FileLock, Timeout

from bot.adapters.base import Adapter
from bot.commands import COMMANDS
from bot.commands.request import Services
from bot.config import Config
from bot.inbox import Inbox
from bot.models import ChatModels
from bot.storage import erasure
from bot.storage.database import Database
from bot.vectors import WordVectors
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

EXPIRY_EVERY_SECONDS = 300


def assemble(
    config: Config, database: Database, models: ChatModels, *, use_history: bool = True
) -> Services:
    return Services(config, database, models, WordVectors(config), COMMANDS, use_history)


def platform_adapters(config: Config) -> list[Adapter]:
    """An adapter for each platform that has a token."""
    adapters: list[Adapter] = []
    if config.discord_token:
        from bot.adapters.discord import DiscordAdapter

        adapters.append(DiscordAdapter(config))
    if config.telegram_token:
        from bot.adapters.telegram import TelegramAdapter

        adapters.append(TelegramAdapter(config))
    return adapters


@contextmanager
def only_copy(database: Database) -> Iterator[None]:
    """Two bots on one inbox would each answer the other's messages."""
    try:
        lock = FileLock(database.path.with_name(f"{database.path.name}.run.lock")).acquire(
            timeout=0
        )
    except Timeout:
        raise OshaberiError(
            f"Another copy is already running on {database.path}. Stop it first."
        ) from None
    with lock:
        yield


async def serve(services: Services, adapters: Sequence[Adapter]) -> bool:
    """Serve until cancelled, or until every adapter has ended. False if they all failed."""
    inbox = Inbox(services)
    await erasure.expire(services.database)
    expiry = asyncio.create_task(_keep_expiring(services.database))
    running = [asyncio.create_task(_run(adapter, inbox)) for adapter in adapters]
    try:
        await asyncio.wait(running)
    finally:
        await inbox.close()  # first, so that no reply is lost on a client that is closing
        for task in (expiry, *running):
            task.cancel()
        await asyncio.wait([expiry, *running])
    return any(task.result() for task in running)


async def _run(adapter: Adapter, inbox: Inbox) -> bool:
    try:
        await adapter.run(inbox)
    except OshaberiError as error:
        log.error("%s", error)
    except Exception:
        log.exception("The %s adapter has stopped", adapter.platform)
    else:
        return True
    return False


async def _keep_expiring(database: Database) -> None:
    while True:
        await asyncio.sleep(EXPIRY_EVERY_SECONDS)
        try:
            await erasure.expire(database)
        except Exception:
            log.exception("Could not delete expired data; trying again later")
