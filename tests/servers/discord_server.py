"""A Discord to test against: its people, what they can do, and the HTTP front."""

import json
from functools import partial

from aiohttp import web

from tests.servers import specs
from tests.servers.base import Call, Failure, File, Refusal, Server, find_button, json_response
from tests.servers.discord_gateway import DIRECT_MESSAGES, GUILD_MESSAGES, GUILDS, Gateway
from tests.servers.discord_interactions import (
    AUTOCOMPLETE,
    COMMAND,
    COMPONENT,
    MODAL_SUBMIT,
    Interaction,
    check_offered,
    slash_options,
)
from tests.servers.discord_objects import (
    DEFAULT,
    DM,
    REPLY,
    THREAD,
    Channel,
    Guild,
    Message,
    Permission,
    User,
)
from tests.servers.discord_rest import ROUTES, Rest
from tests.servers.discord_rules import apply_mentions, require

MESSAGE_CONTENT_LIMITED = 1 << 19


class DiscordServer(Server):
    """`content_intent` is the switch in the developer portal: the bot must still ask for it."""

    routes = (*ROUTES, "gateway")

    def __init__(self, content_intent=False):
        super().__init__()
        self.token = "made-up-discord-token-000.for-it.never-valid-anywhere-else-0000000"
        self.content_intent = content_intent
        self.shards, self.max_concurrency = 1, 1
        self.users, self.channels, self.messages = {}, {}, {}
        self.commands, self.interactions = {}, {}
        self.guilds, self.typing = [], []
        self._gateway = Gateway(self)
        self._rest = Rest(self)
        self.bot = self.add_user("Oshaberi", bot=True)
        self.owner, self.admin, self.alice, self.bob = map(
            self.add_user, ("owner", "admin", "alice", "bob")
        )
        self.other_bot = self.add_user("other_bot", bot=True)
        self.webhook = self.add_user("webhook", bot=True, webhook=True)
        self.guild = self.add_guild("Tea house", admins=[self.admin])
        self.general = self.guild.channels[0]

    @property
    def api_url(self):
        return f"http://{self.address}/api/v10"

    @property
    def gateway_url(self):
        return f"ws://{self.address}/gateway"

    @property
    def application_flags(self):
        return MESSAGE_CONTENT_LIMITED if self.content_intent else 0

    @property
    def connected(self):
        return len({session.shard for session in self._gateway.live}) >= self.shards

    def is_heard(self, channel):
        """Whether a session, connected or yet to be resumed, gets what is said there."""
        return bool(self._gateway.covering(channel.guild and channel.guild.id))

    async def ready(self, commands=True, timeout=None):
        """Wait until a bot is on the gateway and, unless told otherwise, has synced commands."""
        await self.until(lambda: self.connected, "a gateway session", timeout)
        if commands:
            await self.until(lambda: self.commands, "the commands to be synced", timeout)

    def drop(self, code=4000, resumable=True):
        """Close the gateway. Events from now on reach only a session that resumes."""
        self._gateway.drop(code, resumable)

    def add_user(self, name, **traits):
        user = User(name, **traits)
        self.users[user.id] = user
        return user

    def add_guild(self, name, owner=None, admins=()):
        """Add a guild that has one channel, and every user as a member."""
        guild = Guild(name, self.bot, owner or self.owner, admins)
        # Guilds made within a millisecond would all fall to one shard.
        guild.id = guild.roles[0].id = (10**11 + len(self.guilds)) << 22
        self.guilds.append(guild)
        self._register(Channel("general", guild=guild))
        self._gateway.dispatch("GUILD_CREATE", guild.payload(), GUILDS)
        return guild

    def add_channel(self, name, guild=None):
        channel = self._register(Channel(name, guild=guild or self.guild))
        self._gateway.dispatch("CHANNEL_CREATE", channel.payload(), GUILDS)
        return channel

    def add_thread(self, name, parent=None, announced=True):
        """A thread that is not announced stays out of the bot's cache."""
        parent = parent or self.general
        thread = self._register(Channel(name, THREAD, parent.guild, parent, announced=announced))
        if announced:
            data = thread.payload() | {"newly_created": True}
            self._gateway.dispatch("THREAD_CREATE", data, GUILDS)
        return thread

    def dm(self, user=None):
        user = user or self.alice
        known = (channel for channel in self.channels.values() if channel.recipient is user)
        return next(known, None) or self._register(Channel(f"dm-{user.name}", DM, recipient=user))

    def deny(self, channel, *permissions):
        """Set what the bot may not do in a text channel and its threads."""
        channel.denied_to_bot = sum(Permission[name] for name in permissions)
        self._gateway.dispatch("CHANNEL_UPDATE", channel.payload(), GUILDS)

    def say(
        self, text="", *, by=None, channel=None, reply_to=None, ping=True, sticker=False, type=None
    ):
        """Write a message. `type` makes it a system message, such as 6 (pin) or 7 (join)."""
        channel = channel or (reply_to.channel if reply_to else self.general)
        message = Message(channel, by or channel.recipient or self.alice, text, sticker=sticker)
        message.reference, message.type = reply_to, type or (REPLY if reply_to else DEFAULT)
        allowed = {"parse": ["users", "roles", "everyone"]}
        allowed["replied_user"] = ping and message.type == REPLY
        apply_mentions(message, allowed, self.users)
        self.publish(message)
        return message

    def mention(self, text="", **how):
        return self.say(f"{self.bot.mention} {text}".strip(), **how)

    def edit(self, message, text):
        message.content, message.edited = text, True
        kept = [
            user
            for user in message.mentions
            if message.reference and user is message.reference.author
        ]
        allowed = {"parse": ["users", "roles", "everyone"], "replied_user": bool(kept)}
        apply_mentions(message, allowed, self.users)
        self.publish(message, "MESSAGE_UPDATE")

    def delete(self, message):
        message.deleted = True
        data = {"id": str(message.id), "channel_id": str(message.channel.id)}
        if guild := message.channel.guild:
            data["guild_id"] = str(guild.id)
        self._gateway.dispatch("MESSAGE_DELETE", data, GUILD_MESSAGES if guild else DIRECT_MESSAGES)

    def publish(self, message, event="MESSAGE_CREATE"):
        """Put a message on the gateway. Doing so again delivers a duplicate."""
        self.messages[message.id] = message
        self._gateway.dispatch_message(event, message)

    def slash(self, name, options=None, *, by=None, channel=None, locale="en-US", overridden=False):
        """Use a slash command. `overridden` lifts its default permissions, as a guild can."""
        root, *path = name.removeprefix("/").split()
        channel = channel or self.general
        user = by or channel.recipient or self.alice
        command = self._command(root, 1)
        check_offered(command, user, channel, overridden)
        data = {"id": command["id"], "name": root, "type": 1, "resolved": {}}
        data["options"] = slash_options(
            command, path, options or {}, channel.guild, data["resolved"]
        )
        return self._interact(Interaction(COMMAND, user, channel, data, locale))

    async def autocomplete(self, name, option, typed, *, locale="en-US"):
        """Type into an option, and return the values that the bot suggests."""
        command = self._command(name, 1)
        if not any(o["name"] == option and o.get("autocomplete") for o in command["options"]):
            raise ValueError(f"/{name} does not complete {option}")
        focused = {"name": option, "type": 3, "value": typed, "focused": True}
        data = {"id": command["id"], "name": name, "type": 1, "options": [focused]}
        asked = self._interact(Interaction(AUTOCOMPLETE, self.alice, self.general, data, locale))
        await self.acknowledged(asked)
        return [choice["value"] for choice in asked.choices]

    def menu(self, name, message, *, by=None, locale="en-US"):
        """Choose a command from a message's context menu."""
        user = by or message.channel.recipient or self.alice
        command = self._command(name, 3)
        check_offered(command, user, message.channel, overridden=False)
        data = {"id": command["id"], "name": name, "type": 3, "target_id": str(message.id)}
        data["resolved"] = {"messages": {str(message.id): message.payload(nested=True)}}
        return self._interact(Interaction(COMMAND, user, message.channel, data, locale))

    def press(self, message, label, *, by=None, locale="en-US"):
        asker = message.interaction and message.interaction.user
        user = by or asker or message.channel.recipient or self.alice
        if message.ephemeral and user is not asker:
            raise ValueError(f"{user.name} cannot see a message that is for {asker.name} alone")
        data = {"custom_id": find_button(message, label).data, "component_type": 2}
        return self._interact(Interaction(COMPONENT, user, message.channel, data, locale, message))

    async def fill_in(self, press, text):
        """Submit the modal, of one labelled text box, that a press opens."""
        await self.acknowledged(press)
        [label] = press.modal["components"]
        box = {"type": 4, "id": 2, "custom_id": label["component"]["custom_id"], "value": text}
        data = {"custom_id": press.modal["custom_id"]}
        data["components"] = [{"type": label["type"], "id": 1, "component": box}]
        where = press.user, press.channel
        return self._interact(Interaction(MODAL_SUBMIT, *where, data, press.locale, press.source))

    async def acknowledged(self, interaction, timeout=None):
        return await self.until(lambda: interaction.callback, "an acknowledgement", timeout)

    def _register(self, channel):
        self.channels[channel.id] = channel
        if channel.guild:
            channel.guild.channels.append(channel)
        return channel

    def _command(self, name, kind):
        if self.commands.get(name, {}).get("type") != kind:
            raise ValueError(f"{name!r} is not among the synced commands: {list(self.commands)}")
        return self.commands[name]

    def _interact(self, interaction):
        self.interactions[interaction.token] = interaction
        self._gateway.dispatch("INTERACTION_CREATE", interaction.payload(self.bot))
        return interaction

    def _add_routes(self, router):
        router.add_get("/gateway{slash:/?}", self._connect)
        for route, (method, path) in ROUTES.items():
            router.add_route(method, f"/api/v10{path}", partial(self._handle, route))
        router.add_route("*", "/{rest:.*}", partial(self._handle, None))

    async def _connect(self, request):
        if self._planned["gateway"]:
            return await self._serve(Call("gateway"), partial(self._interfere, "gateway"))
        return await self._gateway.handle(request)

    async def _handle(self, route, request):
        call = Call(route or f"{request.method} {request.path}")
        return await self._serve(call, partial(self._answer, call, request))

    async def _answer(self, call, request):
        if call.route not in ROUTES:
            raise Refusal(404, "404: Not Found (or not served by DiscordServer)")
        method, path = ROUTES[call.route]
        # An interaction's own token stands in for the bot's.
        if "_token}" not in path and request.headers.get("Authorization") != f"Bot {self.token}":
            raise Failure(401, "401: Unauthorized")
        call.params, files = await _read(request)
        await self._interfere(call.route)
        violation = specs.discord_violation(method, path, call.params)
        require(not violation, violation)
        result = getattr(self._rest, call.route)(request.match_info, call.params, files)
        await self._interfere(call.route, acted=True)
        return web.Response(status=204) if result is None else json_response(result)

    def _failure(self, status, retry_after, everywhere=False):
        if status == 429:
            details = {
                "retry_after": 0.05 if retry_after is None else retry_after,
                "global": everywhere,
            }
            return Failure(429, "You are being rate limited.", **details)
        if status == 403:
            return Failure(403, "Missing Permissions", code=50013)
        return Failure(status, f"{status}: Planned failure")

    def _error_response(self, refusal):
        body = {"message": refusal.reason, "code": 0} | refusal.details
        # discord.py takes a 429 without Via for a Cloudflare ban, and does not retry it.
        return json_response(body, refusal.status, {"Via": "1.1 google"})


async def _read(request):
    if request.content_type != "multipart/form-data":
        return (await request.json() if request.body_exists else {}), []
    body, files = {}, []
    async for part in await request.multipart():
        if part.name == "payload_json":
            body = json.loads(await part.read())
        else:
            files.append(File(part.filename, bytes(await part.read())))
    return body, files
