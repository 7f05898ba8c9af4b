"""Interactions: what Discord's client lets a person send, and how it reaches the bot."""

import secrets
import time
from dataclasses import dataclass, field

from tests.servers.discord_objects import Channel, Message, User, snowflake
from tests.servers.discord_rules import MAX_FILE_BYTES, SUBCOMMAND, SUBCOMMAND_GROUP

COMMAND, COMPONENT, AUTOCOMPLETE, MODAL_SUBMIT = 2, 3, 4, 5
STRING, INTEGER, BOOLEAN, USER, CHANNEL, NUMBER = 3, 4, 5, 6, 7, 10
OPTION_TYPES = {
    STRING: str,
    INTEGER: int,
    BOOLEAN: bool,
    USER: User,
    CHANNEL: Channel,
    NUMBER: int | float,
}


@dataclass(eq=False)
class Interaction:
    type: int
    user: User
    channel: Channel
    data: dict
    locale: str
    # The message that holds the pressed button.
    source: Message | None = None
    id: int = field(default_factory=snowflake)
    token: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)
    created: float = field(default_factory=time.monotonic, repr=False)
    callback: int | None = None
    latency: float | None = None
    original: Message | None = None
    choices: list | None = None
    modal: dict | None = None

    @property
    def age(self):
        return time.monotonic() - self.created

    def metadata(self):
        guild = self.channel.guild
        return {
            "id": str(self.id),
            "type": self.type,
            "user": self.user.payload(),
            "authorizing_integration_owners": {"0": str(guild.id) if guild else "0"},
        }

    def payload(self, bot):
        data = self.metadata() | {
            "application_id": str(bot.id),
            "token": self.token,
            "version": 1,
            "data": self.data,
            "locale": self.locale,
            "channel": self.channel.payload(),
            "channel_id": str(self.channel.id),
            "context": 0 if self.channel.guild else 1,
            "app_permissions": str(self.channel.bot_permissions),
            "attachment_size_limit": MAX_FILE_BYTES,
            "entitlements": [],
        }
        if self.source:
            data["message"] = self.source.payload(nested=True)
        if guild := self.channel.guild:
            data |= {
                "guild_id": str(guild.id),
                "guild": {"id": str(guild.id), "locale": guild.locale, "features": []},
                "guild_locale": guild.locale,
                "member": _member(guild, self.user) | {"user": data.pop("user")},
            }
        return data


def check_offered(command, user, channel, overridden):
    """Raise unless Discord would show this person the command in this channel."""
    name, guild = command["name"], channel.guild
    contexts = command.get("contexts") or ([0, 1] if command.get("dm_permission", True) else [0])
    if (0 if guild else 1) not in contexts:
        raise ValueError(f"/{name} is not offered in {channel}")
    needed = int(command.get("default_member_permissions") or 0)
    if guild and not overridden and guild.permissions(user) & needed != needed:
        raise ValueError(f"/{name} is hidden from {user.name}: pass overridden=True to show it")


def slash_options(definition, path, values, guild, resolved):
    """Build the options for the subcommand at `path`, adding users and channels to `resolved`."""
    known = {option["name"]: option for option in definition.get("options") or []}
    branches = [n for n, o in known.items() if o["type"] in (SUBCOMMAND, SUBCOMMAND_GROUP)]
    if path or branches:
        if not path or path[0] not in branches:
            raise ValueError(f"{definition['name']} has the subcommands {branches}, not {path}")
        branch = known[path[0]]
        inner = slash_options(branch, path[1:], values, guild, resolved)
        return [{"name": path[0], "type": branch["type"], "options": inner}]
    required = {name for name, option in known.items() if option.get("required")}
    if not required <= values.keys() <= known.keys():
        raise ValueError(
            f"{definition['name']} takes {list(known)} and needs {sorted(required)}, "
            f"but was given {list(values)}"
        )
    for name, value in values.items():
        _check_value(known[name], value)
    return [
        {"name": name, "type": known[name]["type"], "value": _resolve(value, guild, resolved)}
        for name, value in values.items()
    ]


def _check_value(option, value):
    fits = isinstance(value, OPTION_TYPES[option["type"]])
    if fits and option.get("choices"):
        fits = value in [choice["value"] for choice in option["choices"]]
    if fits and option["type"] == STRING:
        fits = (option.get("min_length") or 1) <= len(value) <= (option.get("max_length") or 6000)
    if fits and option["type"] in (INTEGER, NUMBER):
        fits = option.get("min_value", value) <= value <= option.get("max_value", value)
    if not fits:
        raise ValueError(f"Discord would not let anyone enter {value!r:.80} for {option}")


def _resolve(value, guild, resolved):
    if not isinstance(value, User | Channel):
        return value
    key = str(value.id)
    if isinstance(value, Channel):
        permissions = {"permissions": str(value.bot_permissions)}
        resolved.setdefault("channels", {})[key] = value.payload() | permissions
    else:
        resolved.setdefault("users", {})[key] = value.payload()
        if guild:
            resolved.setdefault("members", {})[key] = _member(guild, value)
    return key


def _member(guild, user):
    return guild.member(user) | {"permissions": str(guild.permissions(user))}
