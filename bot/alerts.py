"""Telling the operator of trouble: in the log, and in ALERT_CHAT, once a day for each kind."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from bot.adapters.base import Adapter, UndeliverableError
from bot.config import Config
from bot.gate import Gate
from bot.logs import redact
from bot.messages import Event, Place, Reply
from bot.storage import preferences
from bot.storage.database import Database, DiskFullError
from bot.storage.schema import DAY

log = logging.getLogger(__name__)


class _Alert(NamedTuple):
    message: str
    about: str


class Alerts:
    def __init__(self, config: Config, database: Database, gate: Gate) -> None:
        self._database, self._gate = database, gate
        self._platform, _, self._chat = (config.alert_chat or "").partition(":")
        self._adapter: Adapter | None = None
        self._unsent: deque[_Alert] = deque(maxlen=20)
        self._raised: dict[str, float] = {}

    def warn(self, message: str, about: str | None = None) -> None:
        """Log it and send it, unless that was done today `about` the same thing. Any thread."""
        now, about = time.time(), about or message
        self._raised = {each: then for each, then in list(self._raised.items()) if then > now - DAY}
        if about not in self._raised:
            self._raised[about] = now
            log.warning("%s", message)
            self.tell(message, about)

    def tell(self, message: str, about: str | None = None) -> None:
        """Send what is already in the log. Any thread."""
        self._unsent.append(_Alert(redact(message), about or message))

    def attach(self, adapter: Adapter) -> None:
        if adapter.platform == self._platform:
            self._adapter = adapter

    async def deliver(self) -> None:
        while self._unsent and (adapter := self._adapter):
            alert = self._unsent.popleft()
            if not await self._is_news(alert.about):
                continue
            event = Event("alert", Place(adapter.platform, self._chat), "")
            try:
                await self._gate.send(adapter, event, Reply(f"⚠ {alert.message}"))
            except UndeliverableError as error:
                log.warning("Could not send an alert (%s). Check OSHABERI_ALERT_CHAT.", error)

    async def _is_news(self, about: str) -> bool:
        """The database remembers too, or a bot that keeps restarting would keep alerting."""
        name = f"alerted {self._database.key.digest(about)}"
        with suppress(DiskFullError, TimeoutError):
            noting = self._database.run(
                preferences.first_time, preferences.INSTALLATION, name, days=1
            )
            return await asyncio.wait_for(noting, timeout=5)
        return True
