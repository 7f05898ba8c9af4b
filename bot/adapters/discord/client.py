"""discord.py's client, with as many shards as Discord advises, each kept connected.

The library's own shards begin a new session after one failed reconnection, which loses all that
was said meanwhile, and log a traceback each time. So the loop round each socket is ours.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket, ReconnectWebSocket

from bot.adapters.retry import ASK_TRIES, retrying
from bot.config import Config
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

T = TypeVar("T")

IDENTIFY_SECONDS = 5  # Discord's least gap between new sessions
CONNECT_SECONDS = 60
RESUME_TRIES = 10  # four minutes, by when Discord has let the session go

FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)
_DROPPED = (ReconnectWebSocket, aiohttp.ClientError, OSError)
_GOODBYE, _BACK_SOON = 1000, 4000  # close codes: only the second keeps the session
_WRONG_TOKEN, _TOO_FEW_SHARDS, _INTENT_REFUSED = 4004, 4011, 4014
_INTERACTION_EXPIRED = 50027


class Client(discord.AutoShardedClient):
    def __init__(self, config: Config) -> None:
        # discord.py takes its addresses from class attributes, and from nowhere else.
        discord.http.Route.BASE = config.discord_api_url
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(config.discord_gateway_url)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(
                guilds=True, messages=True, message_content=config.discord_message_content
            ),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
        )
        assert config.discord_token
        self._token = config.discord_token
        self._turns: list[asyncio.Lock] = []  # one for each session that may begin at once
        self._sockets: asyncio.TaskGroup

    async def log_in(self) -> None:
        try:
            await self.login(self._token.get_secret_value())
        except FAILURES:
            await self.http.close()  # each login opens a session of its own
            self.http.connector = discord.utils.MISSING
            raise

    async def listen(self) -> None:
        """Receive events until cancelled, or until Discord closes a shard for good."""
        while True:
            count, at_once = await self._advice()
            if count <= (self.shard_count or 0):
                raise OshaberiError(
                    "Discord wants more shards, and did not say how many. "
                    "Have OSHABERI_DISCORD_API_URL pass on /gateway/bot, and restart."
                )
            if count > 1:
                log.info("Discord: connecting %d shards", count)
            self.shard_count, self._turns = count, [asyncio.Lock() for _ in range(at_once)]
            try:
                async with asyncio.TaskGroup() as self._sockets:
                    await self.launch_shards()
            except ExceptionGroup as ended:
                if _close_code(ended.exceptions[0]) != _TOO_FEW_SHARDS:
                    raise ended.exceptions[0] from None

    async def launch_shard(
        self, gateway: yarl.URL, shard_id: int, *, initial: bool = False
    ) -> None:
        self._sockets.create_task(self._keep_connected(shard_id))

    async def cancellable(self, request: Callable[[], Awaitable[T]]) -> T:
        """A request that meets the global rate limit holds back all others while it sleeps.
        Cancelled there, discord.py would hold them for ever."""
        limit_is_over = self.http._global_over
        await limit_is_over.wait()
        try:
            return await request()
        except asyncio.CancelledError:
            limit_is_over.set()
            raise

    async def _advice(self) -> tuple[int, int]:
        """How many shards, and how many may identify at once. Its address is not taken."""
        ask = partial(self.http.request, discord.http.Route("GET", "/gateway/bot"))
        try:
            advice = await retrying("ask Discord", ask, is_passing, tries=ASK_TRIES)
            return advice["shards"], advice["session_start_limit"]["max_concurrency"]
        except (*FAILURES, KeyError, TypeError):
            log.info("Discord: /gateway/bot gave no number of shards, so there is one")
            return 1, 1

    async def _keep_connected(self, shard: int) -> None:
        socket: DiscordWebSocket | None = None
        while True:
            socket = (socket and await self._resume(socket)) or await retrying(
                "connect to Discord", partial(self._identify, shard), _is_dropped
            )
            farewell = _GOODBYE
            try:
                while True:
                    await socket.poll_event()
            except _DROPPED:
                farewell = _BACK_SOON
            finally:
                with suppress(*_DROPPED):
                    async with asyncio.timeout(1):
                        await socket.close(farewell)

    async def _resume(self, old: DiscordWebSocket) -> DiscordWebSocket | None:
        if old.session_id:
            session = {"gateway": old.gateway, "session": old.session_id, "sequence": old.sequence}
            again = partial(self._open, old.shard_id, resume=True, **session)
            with suppress(*_DROPPED):
                return await retrying(
                    "reconnect to Discord", again, _is_dropped, tries=RESUME_TRIES
                )
        log.warning("Discord ended a session. What is said until the next begins is not heard.")
        return None

    async def _identify(self, shard: int) -> DiscordWebSocket:
        turn = self._turns[shard % len(self._turns)]
        await turn.acquire()
        try:
            return await self._open(shard, initial=True)  # or the library would wait as well
        finally:
            self.loop.call_later(IDENTIFY_SECONDS, turn.release)

    async def _open(self, shard: int | None, **how: Any) -> DiscordWebSocket:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await DiscordWebSocket.from_client(self, shard_id=shard, **how)


def is_passing(error: Exception) -> bool:
    if isinstance(error, discord.HTTPException):
        return error.status == HTTPStatus.TOO_MANY_REQUESTS or error.status >= 500
    return isinstance(error, FAILURES)


def is_wrong_token(error: Exception) -> bool:
    if isinstance(error, discord.HTTPException):
        return error.status == HTTPStatus.UNAUTHORIZED and error.code != _INTERACTION_EXPIRED
    return isinstance(error, discord.LoginFailure) or _close_code(error) == _WRONG_TOKEN


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (discord.DiscordException, *FAILURES) as error:
        if is_wrong_token(error):
            message = (
                "Discord refused OSHABERI_DISCORD_TOKEN. "
                "Reset it under Bot in the developer portal."
            )
        elif (
            isinstance(error, discord.PrivilegedIntentsRequired)
            or _close_code(error) == _INTENT_REFUSED
        ):
            message = (
                "Discord has not granted the Message Content intent. Switch it on under Bot in the "
                "developer portal, or leave OSHABERI_DISCORD_MESSAGE_CONTENT blank."
            )
        elif isinstance(error, FAILURES):
            message = (
                f"Could not reach Discord ({error}). "
                "Check the network and OSHABERI_DISCORD_API_URL."
            )
        else:
            raise
        raise OshaberiError(message) from None


def _is_dropped(error: Exception) -> bool:
    return isinstance(error, _DROPPED)


def _close_code(error: Exception) -> int | None:
    return error.code if isinstance(error, discord.ConnectionClosed) else None
