"""Discord's gateway: sessions, shards, intents, heartbeats, and replay on resume."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.servers.base import Call, Failure, Refusal
from tests.servers.discord_objects import Permission

DISPATCH, HEARTBEAT, IDENTIFY, PRESENCE, RESUME = 0, 1, 2, 3, 6
INVALID_SESSION, HELLO, HEARTBEAT_ACK = 9, 10, 11
GUILDS, MEMBERS, PRESENCES = 1 << 0, 1 << 1, 1 << 8
GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1 << 9, 1 << 12, 1 << 15
HEARTBEAT_INTERVAL_MS = 41_250
ROUTES = {IDENTIFY: "identify", RESUME: "resume", PRESENCE: "presence", HEARTBEAT: "heartbeat"}


@dataclass
class Session:
    intents: int
    shard: tuple  # its number, and how many there are
    # Frames to send, or a close code. None while the client is away.
    outbox: asyncio.Queue | None
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    events: list = field(default_factory=list)

    def covers(self, guild_id):
        """What belongs to no guild goes to the first shard."""
        number, count = self.shard
        return (int(guild_id or 0) >> 22) % count == number

    def dispatch(self, name, data):
        event = {"op": DISPATCH, "t": name, "s": len(self.events) + 1, "d": data}
        self.events.append(event)
        if self.outbox:
            self.outbox.put_nowait(event)


class Gateway:
    def __init__(self, server):
        self.server = server
        self.sessions = {}

    @property
    def live(self):
        return [session for session in self.sessions.values() if session.outbox]

    def covering(self, guild_id):
        """With no session nobody hears an event, and a new session is not told of it."""
        return [session for session in self.sessions.values() if session.covers(guild_id)]

    def dispatch(self, name, data, intent=0):
        for session in self.covering(
            data["id"] if name == "GUILD_CREATE" else data.get("guild_id")
        ):
            if session.intents & intent == intent:
                session.dispatch(name, data)

    def dispatch_message(self, name, message):
        if message.ephemeral or not message.channel.bot_permissions & Permission.view_channel:
            return
        guild = message.channel.guild
        for session in self.covering(guild and guild.id):
            if session.intents & (GUILD_MESSAGES if guild else DIRECT_MESSAGES):
                blind = None if session.intents & MESSAGE_CONTENT else self.server.bot
                session.dispatch(name, message.payload(blind))

    def drop(self, code, resumable):
        for session in self.live:
            session.outbox.put_nowait(code)
            session.outbox = None
        if not resumable:
            self.sessions.clear()

    async def handle(self, request):
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        outbox = asyncio.Queue()
        outbox.put_nowait({"op": HELLO, "d": {"heartbeat_interval": HEARTBEAT_INTERVAL_MS}})
        writer = asyncio.create_task(self._write(socket, outbox))
        try:
            while (frame := await socket.receive()).type == WSMsgType.TEXT:
                self._receive(frame.json(), outbox)
            # A client that closes normally gives up its session.
            if frame.type == WSMsgType.CLOSE and frame.data in (1000, 1001):
                self.sessions = {k: s for k, s in self.sessions.items() if s.outbox is not outbox}
            if frame.type == WSMsgType.CLOSING:
                await writer
        finally:
            writer.cancel()
            if session := self._session_on(outbox):
                session.outbox = None
            self.server.notify()
        return socket

    async def _write(self, socket, outbox):
        with suppress(ConnectionError):
            while isinstance(item := await outbox.get(), dict):
                await socket.send_json({"s": None, "t": None, "d": None} | item)
            await socket.close(code=item)

    def _session_on(self, outbox):
        return next((s for s in self.sessions.values() if s.outbox is outbox), None)

    def _receive(self, frame, outbox):
        op, data = frame.get("op"), frame.get("d")
        call = Call(ROUTES.get(op, f"op {op}"), data)
        try:
            if op == HEARTBEAT:
                outbox.put_nowait({"op": HEARTBEAT_ACK})
            elif op in (IDENTIFY, RESUME):
                if self._session_on(outbox):
                    raise Refusal(4005, "Already authenticated")
                if data["token"].removeprefix("Bot ") != self.server.token:
                    raise Failure(4004, "Authentication failed")
                (self._identify if op == IDENTIFY else self._resume)(data, outbox)
            elif op != PRESENCE:
                raise Refusal(4001, "Unknown opcode")
        except Refusal as refusal:
            outbox.put_nowait(refusal.status)
            self.server.record(call, refusal)
        else:
            self.server.record(call)

    def _identify(self, data, outbox):
        server = self.server
        disallowed = MEMBERS | PRESENCES | (0 if server.content_intent else MESSAGE_CONTENT)
        if data["intents"] & disallowed:
            raise Failure(4014, "Disallowed intent(s)")
        number, count = shard = data.get("shard", (0, 1))
        if not 0 <= number < count:
            raise Refusal(4010, "Invalid shard")
        if count < server.shards:
            raise Failure(4011, "Sharding required")
        session = Session(data["intents"], outbox=outbox, shard=tuple(shard))
        self.sessions[session.id] = session
        guilds = [guild for guild in server.guilds if session.covers(guild.id)]
        ready = {
            "v": 10,
            "user": server.bot.payload(),
            "guilds": [{"id": str(guild.id), "unavailable": True} for guild in guilds],
            "session_id": session.id,
            "resume_gateway_url": server.gateway_url,
            "application": {"id": str(server.bot.id), "flags": server.application_flags},
        }
        session.dispatch("READY", ready | ({"shard": shard} if "shard" in data else {}))
        if session.intents & GUILDS:
            for guild in guilds:
                session.dispatch("GUILD_CREATE", guild.payload())

    def _resume(self, data, outbox):
        session = self.sessions.get(data["session_id"])
        if session is None:
            outbox.put_nowait({"op": INVALID_SESSION, "d": False})
            return
        seen = data["seq"] or 0
        if seen > len(session.events):
            raise Refusal(4007, "Invalid seq")
        session.outbox = outbox
        for event in session.events[seen:]:
            outbox.put_nowait(event)
        session.dispatch("RESUMED", {})
