"""What a running bot does unasked: expiry, watching the disk, and rebuilding withdrawn models."""

import asyncio
import logging
import os
import shutil
import sys
from collections.abc import Awaitable, Callable

from bot.commands.request import Services
from bot.inbox import Inbox
from bot.storage import erasure, ledger, preferences, versions
from bot.storage.database import DiskFullError
from bot.storage.preferences import INSTALLATION

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.5
EXPIRY_SECONDS = 300
LOW_DISK_BYTES = 500_000_000
_REBUILT = "rebuilt today"


class Upkeep:
    def __init__(self, services: Services, inbox: Inbox, *, serving: bool) -> None:
        self._services, self._inbox, self._serving = services, inbox, serving
        self._config, self._database = services.config, services.database
        self._erasures = ledger.size(self._config)
        self._may_be_withdrawn = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as chores:
            chores.create_task(self._repeat(self._expire, EXPIRY_SECONDS))
            chores.create_task(self._repeat(self._watch, WATCH_SECONDS))
            if self._serving:
                chores.create_task(self._repeat(self._services.alerts.deliver, WATCH_SECONDS))
                chores.create_task(self._repeat(self._rebuild, WATCH_SECONDS))

    async def _repeat(self, chore: Callable[[], Awaitable[None]], pause: float) -> None:
        while True:
            try:
                await chore()
            except DiskFullError as error:
                self._services.alerts.warn(str(error), about="disk")
            except Exception:
                log.exception("Upkeep failed; trying again later")
                await asyncio.sleep(EXPIRY_SECONDS)
            await asyncio.sleep(pause)

    async def _watch(self) -> None:
        """Notice what the command line has done."""
        await self._inbox.sweep()
        if (erasures := ledger.size(self._config)) != self._erasures:
            self._erasures = erasures
            self._services.forget()
            self._may_be_withdrawn.set()

    async def _expire(self) -> None:
        folder = self._config.folders.data
        if folder.exists() and (free := shutil.disk_usage(folder).free) < LOW_DISK_BYTES:
            warning = f"Only {free / 1e6:.0f} MB is free for {folder}. Free some disk space."
            self._services.alerts.warn(warning, about="disk")
        await erasure.expire(self._config, self._database, serving=self._serving)
        self._may_be_withdrawn.set()

    async def _rebuild(self) -> None:
        await self._may_be_withdrawn.wait()
        self._may_be_withdrawn.clear()
        database = self._database
        await database.run(versions.mark_withdrawn, self._config)
        withdrawn = await database.run(versions.to_rebuild, self._config)
        for version in withdrawn:
            self._services.alerts.warn(
                f"Model {version.name} learnt from text that has been withdrawn. It will be "
                "rebuilt without that, and deleted within a day."
            )
        if not withdrawn or versions.is_training(self._config):
            return
        if await database.run(preferences.first_time, INSTALLATION, _REBUILT, days=1):
            try:
                await _retrain_in_a_child()
            except asyncio.CancelledError:  # a restart is no reason to wait for tomorrow
                database.call(preferences.write, INSTALLATION, _REBUILT, None)
                raise
            await database.run(versions.purge, self._config)


async def _retrain_in_a_child() -> None:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "bot", "retrain", "--withdrawn"),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=sys.__stderr__,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    try:
        if status := await child.wait():
            log.warning("The rebuild failed with status %d. It is tried again tomorrow.", status)
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
