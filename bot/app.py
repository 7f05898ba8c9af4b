"""The running bot: every adapter in one event loop, where one failing leaves the others serving."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from bot.adapters.base import Adapter
from bot.alerts import Alerts
from bot.answers import TaughtAnswers
from bot.commands import COMMANDS
from bot.commands.request import Services
from bot.config import Config
from bot.gate import Gate
from bot.inbox import Inbox
from bot.models import ChatModels, Patience
from bot.reader import Reader
from bot.storage import versions
from bot.storage.database import Database, DiskFullError
from bot.upkeep import Upkeep
from bot.vectors import WordVectors
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)


def assemble(config: Config, database: Database, patience: Patience = "fall back") -> Services:
    gate, reader = Gate(config), Reader(config)
    alerts = Alerts(config, database, gate)
    return Services(
        config=config,
        database=database,
        models=ChatModels(config, patience, alerts.tell),
        vectors=WordVectors(config, reader),
        reader=reader,
        answers=TaughtAnswers(database, reader),
        gate=gate,
        alerts=alerts,
        commands=COMMANDS,
    )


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
    with ExitStack() as held:
        try:
            held.enter_context(database.claimed(database.backend.lock("run")))
        except TimeoutError:
            raise OshaberiError(
                f"Another copy is already running on {database.backend.name}. Stop it first."
            ) from None
        yield


async def serve(services: Services, adapters: Sequence[Adapter]) -> bool:
    """Serve until cancelled, or until every adapter has ended. False if they all failed."""
    inbox, online = Inbox(services), adapters[0].platform != "terminal"
    upkeep = asyncio.create_task(Upkeep(services, inbox, serving=online).run())
    running = [asyncio.create_task(_run(services, adapter, inbox)) for adapter in adapters]
    try:
        await asyncio.wait(running)
    finally:
        await inbox.close()  # first, so that no reply is lost on a client that is closing
        for task in (upkeep, *running):
            task.cancel()
        await asyncio.wait([upkeep, *running])
        if online:  # a stopped bot could not keep its promise to delete them within a day
            with suppress(TimeoutError, DiskFullError):
                purging = services.database.run(versions.purge, services.config, at_once=True)
                await asyncio.wait_for(purging, timeout=1)
    return any(task.result() for task in running)


async def _run(services: Services, adapter: Adapter, inbox: Inbox) -> bool:
    try:
        await adapter.run(inbox)
    except OshaberiError as error:
        log.error("%s", error)
        services.alerts.tell(str(error))
    except Exception:
        log.exception("The %s adapter has stopped", adapter.platform)
        services.alerts.tell(f"The {adapter.platform} adapter has stopped. See the log.")
    else:
        return True
    return False
