import os

import pytest

from bot.config import Config
from bot.storage.opening import open_database
from nlp.chat.transformer.chat import TransformerChat
from tests import postgres
from tests.harness import running
from tests.servers import DiscordServer, TelegramServer


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the developer's own settings, tokens or database."""
    for name in [name for name in os.environ if name.startswith("OSHABERI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OSHABERI_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OSHABERI_CHAT_MODEL", "builtin")
    monkeypatch.setenv("OSHABERI_BURST_SECONDS", "0")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    if postgres.SERVER:
        monkeypatch.setenv("OSHABERI_DATABASE_URL", postgres.empty_database())
    return tmp_path / "home"


@pytest.fixture
async def dc(monkeypatch):
    """A local Discord, with the bot's settings pointing at it."""
    async with DiscordServer() as server:
        monkeypatch.setenv("OSHABERI_DISCORD_API_URL", server.api_url)
        monkeypatch.setenv("OSHABERI_DISCORD_GATEWAY_URL", server.gateway_url)
        monkeypatch.setenv("OSHABERI_DISCORD_TOKEN", server.token)
        server.timeout = 60
        yield server
        assert server.refused == []


@pytest.fixture
async def tg(monkeypatch):
    """A local Telegram, with the bot's settings pointing at it."""
    async with TelegramServer() as server:
        monkeypatch.setenv("OSHABERI_TELEGRAM_API_URL", server.api_url)
        monkeypatch.setenv("OSHABERI_TELEGRAM_TOKEN", server.token)
        server.timeout = 60
        yield server
        assert server.refused == []


@pytest.fixture
def database():
    with open_database(Config.load(), create=True) as opened:
        yield opened


@pytest.fixture
async def bot(tg):
    """The bot, running on the local Telegram. Yields its database."""
    async with running(tg) as database:
        yield database


@pytest.fixture
def prompts(monkeypatch):
    """What the real builtin model has been asked, in order."""
    seen, generate = [], TransformerChat.generate

    def spy(self, prompt, decoding, attempt=0):
        if attempt == 0:
            seen.append(prompt)
        return generate(self, prompt, decoding, attempt)

    monkeypatch.setattr(TransformerChat, "generate", spy)
    return seen
