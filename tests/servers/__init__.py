"""Local Discord and Telegram servers, against which the unmodified client libraries run.

A test acts as a person with plain calls (`say`, `slash`, `press`), then awaits what the bot did.
"""

from tests.servers.discord_server import DiscordServer
from tests.servers.telegram_server import TelegramServer

__all__ = ["DiscordServer", "TelegramServer"]
