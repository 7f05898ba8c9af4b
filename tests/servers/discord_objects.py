"""Discord's users, guilds, channels and messages, and how each looks on the wire."""

import itertools
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntFlag

from tests.servers.base import Button

EPOCH_MS = 1_420_070_400_000
LONG_AGO = "2024-01-01T00:00:00+00:00"
TEXT, DM, THREAD = 0, 1, 11
DEFAULT, REPLY, SLASH_RESPONSE, MENU_RESPONSE = 0, 19, 20, 23
EPHEMERAL, LOADING = 1 << 6, 1 << 7

_counter = itertools.count()


class Permission(IntFlag):
    manage_guild = 1 << 5
    view_channel = 1 << 10
    send_messages = 1 << 11
    embed_links = 1 << 14
    attach_files = 1 << 15
    read_message_history = 1 << 16
    mention_everyone = 1 << 17
    use_application_commands = 1 << 31
    send_messages_in_threads = 1 << 38


EVERYONE_MAY = sum(Permission) - Permission.manage_guild
OWNER_MAY = (1 << 51) - 1


def snowflake():
    return (int(time.time() * 1000) - EPOCH_MS) << 22 | next(_counter) % (1 << 22)


@dataclass(eq=False)
class Entity:
    name: str
    id: int = field(default_factory=snowflake, kw_only=True, repr=False)


@dataclass(eq=False)
class User(Entity):
    bot: bool = field(default=False, repr=False)
    webhook: bool = field(default=False, repr=False)

    @property
    def mention(self):
        return f"<@{self.id}>"

    def payload(self):
        return {
            "id": str(self.id),
            "username": self.name,
            "global_name": None,
            "discriminator": "0000" if self.webhook else "0",
            "avatar": None,
            "bot": self.bot,
        }


@dataclass(eq=False)
class Role(Entity):
    permissions: int = 0
    members: list = field(default_factory=list)
    managed: bool = False

    @property
    def mention(self):
        return f"<@&{self.id}>"

    def payload(self):
        data = {"id": str(self.id), "name": self.name, "permissions": str(int(self.permissions))}
        data |= {"position": 1 if self.members else 0, "managed": self.managed, "mentionable": True}
        return data | ({"tags": {"bot_id": str(self.members[0].id)}} if self.managed else {})


class Guild:
    def __init__(self, name, bot, owner, admins):
        self.id = snowflake()
        self.name = name
        self.bot = bot
        self.owner = owner
        self.locale = "en-US"
        self.channels = []
        self.admin_role = Role("Admins", Permission.manage_guild, list(admins))
        self.bot_role = Role(bot.name, members=[bot], managed=True)
        self.roles = [Role("@everyone", EVERYONE_MAY, id=self.id), self.admin_role, self.bot_role]

    def permissions(self, user):
        if user is self.owner:
            return OWNER_MAY
        return int(EVERYONE_MAY | Permission.manage_guild * (user in self.admin_role.members))

    def member(self, user):
        roles = [str(role.id) for role in self.roles if user in role.members]
        return {"roles": roles, "joined_at": LONG_AGO, "flags": 0, "deaf": False, "mute": False}

    def payload(self):
        return {
            "id": str(self.id),
            "name": self.name,
            "owner_id": str(self.owner.id),
            "preferred_locale": self.locale,
            "unavailable": False,
            "member_count": 5,
            "roles": [role.payload() for role in self.roles],
            # Without the privileged intents a bot is told of no member but itself.
            "members": [self.member(self.bot) | {"user": self.bot.payload()}],
            "channels": [c.payload() for c in self.channels if c.type == TEXT],
            "threads": [c.payload() for c in self.channels if c.type == THREAD and c.announced],
        }


@dataclass(eq=False, repr=False)
class Channel(Entity):
    type: int = TEXT
    guild: Guild | None = None
    parent: "Channel | None" = None
    recipient: User | None = None
    announced: bool = True
    denied_to_bot: int = 0

    def __repr__(self):
        return f"#{self.name}"

    @property
    def bot_permissions(self):
        return int(EVERYONE_MAY) & ~int((self.parent or self).denied_to_bot)

    def payload(self):
        data = {"id": str(self.id), "type": self.type}
        if self.type == DM:
            return data | {"recipients": [self.recipient.payload()]}
        data |= {"guild_id": str(self.guild.id), "name": self.name}
        if self.type == TEXT:
            denial = {"id": str(self.guild.bot.id), "type": 1, "allow": "0"}
            denial["deny"] = str(int(self.denied_to_bot))
            overwrites = [denial] if self.denied_to_bot else []
            return data | {"position": 0, "parent_id": None, "permission_overwrites": overwrites}
        return data | {
            "parent_id": str(self.parent.id),
            "owner_id": str(self.guild.owner.id),
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": {
                "archived": False,
                "locked": False,
                "auto_archive_duration": 1440,
                "archive_timestamp": LONG_AGO,
            },
        }


@dataclass(eq=False)
class Message:
    channel: Channel
    author: User = field(repr=False)
    content: str = ""
    files: list = field(default_factory=list)
    flags: int = 0
    pings: set = field(default_factory=set)
    id: int = field(default_factory=snowflake, repr=False)
    type: int = field(default=DEFAULT, repr=False)
    reference: "Message | None" = field(default=None, repr=False)
    mentions: list = field(default_factory=list, repr=False)
    components: list = field(default_factory=list, repr=False)
    embeds: list = field(default_factory=list, repr=False)
    interaction: object = field(default=None, repr=False)
    sticker: bool = field(default=False, repr=False)
    edited: bool = field(default=False, repr=False)
    deleted: bool = field(default=False, repr=False)

    @property
    def text(self):
        return self.content

    @property
    def ephemeral(self):
        return bool(self.flags & EPHEMERAL)

    @property
    def buttons(self):
        return [
            Button(
                item.get("label") or item["emoji"]["name"],
                item.get("custom_id"),
                item.get("url"),
                item.get("disabled", False),
            )
            for row in self.components
            for item in row["components"]
            if item["type"] == 2
        ]

    def readable_by(self, bot):
        """Whether the text reaches a bot that lacks the message content intent."""
        if self.channel.type == DM or self.author is bot or bot.id in user_ids(self.content):
            return True
        return bot in self.mentions and self.reference.interaction is None

    def payload(self, blind=None, nested=False):
        """`blind` is the receiving bot, if it lacks the message content intent."""
        guild = self.channel.guild
        created = datetime.fromtimestamp(((self.id >> 22) + EPOCH_MS) / 1000, UTC).isoformat()
        data = {
            "id": str(self.id),
            "type": self.type,
            "channel_id": str(self.channel.id),
            "channel_type": self.channel.type,
            "author": self.author.payload(),
            "content": self.content,
            "timestamp": created,
            "edited_timestamp": datetime.now(UTC).isoformat() if self.edited else None,
            "tts": False,
            "pinned": False,
            "flags": self.flags,
            "mention_everyone": "everyone" in self.pings,
            "mentions": [
                user.payload() | ({"member": guild.member(user)} if guild else {})
                for user in self.mentions
            ],
            "mention_roles": [
                str(role.id)
                for role in (guild.roles if guild else [])
                if f"&{role.name}" in self.pings
            ],
            "attachments": [
                {"id": str(self.id + n), "filename": file.name, "size": len(file.data)}
                | {"url": "", "proxy_url": ""}
                for n, file in enumerate(self.files)
            ],
            "embeds": self.embeds,
            "components": self.components,
        }
        if blind and not self.readable_by(blind):
            data |= {"content": "", "attachments": [], "embeds": [], "components": []}
        if self.sticker:
            data["sticker_items"] = [{"id": str(self.id), "name": "wave", "format_type": 1}]
        return data | self._origin(nested) | self._reply(blind, nested)

    def _origin(self, nested):
        data = {}
        if (guild := self.channel.guild) and not nested:
            data["guild_id"] = str(guild.id)
            if not self.author.webhook:
                data["member"] = guild.member(self.author)
        if self.author.webhook or self.interaction:
            data["webhook_id"] = str(self.author.id)
        if self.interaction:
            data["application_id"] = str(self.author.id)
            data["interaction_metadata"] = self.interaction.metadata()
        return data

    def _reply(self, blind, nested):
        if not (target := self.reference):
            return {}
        link = {"type": 0, "message_id": str(target.id), "channel_id": str(target.channel.id)}
        if target.channel.guild:
            link["guild_id"] = str(target.channel.guild.id)
        if nested or self.type != REPLY:
            return {"message_reference": link}
        quoted = None if target.deleted else target.payload(blind, nested=True)
        return {"message_reference": link, "referenced_message": quoted}


def user_ids(content):
    return [int(found) for found in re.findall(r"<@!?(\d+)>", content)]
