"""What the core needs of a platform."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from bot.messages import Event, Place, Platform, Reply
from bot.wording import Text


class UndeliverableError(Exception):
    """The platform will not take a reply, and trying again would not help."""


class StoppedError(UndeliverableError):
    """The adapter has stopped. Once the operator has mended that, the reply could be sent."""


@dataclass(frozen=True)
class Dialect:
    """How text must be written for a platform to show it as it is."""

    limit: int  # UTF-16 units in a message, after escaping
    escape: Callable[[str], str]
    whispers: bool = False  # it can show a message, or a form, to one member of a group


class Receiver(Protocol):
    """The core, as an adapter sees it."""

    async def resume(self, adapter: "Adapter") -> None:
        """The adapter can send: take up what an earlier run left unanswered."""

    async def receive(self, adapter: "Adapter", event: Event) -> None:
        """Once this returns, the event is safe on disk and may be confirmed."""

    async def suggest(self, command: str, argument: str, typed: str, locale: str) -> list[str]:
        """Values for an argument that is still being typed. Nothing of it is stored."""

    async def chat_moved(self, platform: Platform, old: str, new: str) -> None: ...

    async def idle(self) -> None:
        """Wait until everything received has been answered."""


class Adapter(Protocol):
    platform: Platform
    dialect: Dialect

    async def run(self, receiver: Receiver) -> None:
        """Serve until cancelled. Raises OshaberiError for what the operator must mend."""

    async def send(self, event: Event, reply: Reply) -> None:
        """Deliver one message that the gate has passed, or raise UndeliverableError."""

    async def show_typing(self, event: Event) -> None: ...

    def show_draft(self, event: Event, text: str) -> None:
        """The reply so far, for a platform that can show one as it grows."""
        return

    async def dismiss(self, event: Event) -> None:
        """No reply is coming: stop showing that one is."""
        return

    async def in_private(self, event: Event) -> Event:
        """An event whose private replies reach its author alone, or UndeliverableError."""
        return event

    async def is_admin(self, event: Event) -> bool:
        """Ask the platform about an author whose event does not say."""
        return False

    async def deafness(self, place: Place) -> Text | None:
        """What keeps the bot from hearing every message there, if anything does."""
        return None
