"""Discord's messages and interactions as events."""

from collections.abc import Awaitable, Callable
from typing import Any

import discord
import regex

from bot.adapters.discord import forms
from bot.adapters.discord.markup import unescape
from bot.commands import COMMANDS
from bot.messages import Event, Place, read_button_data, split_command

_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)


async def from_message(
    message: discord.Message,
    client: discord.Client,
    fetch_channel: Callable[[int], Awaitable[object]],
) -> Event | None:
    if message.author.bot or message.webhook_id or message.type not in _SPOKEN or not client.user:
        return None
    me, guild = client.user, message.guild
    role = guild.self_role if guild else None  # people pick it by mistake: it has the bot's name
    mentioned = me in message.mentions or role in message.role_mentions
    replied_to = message.reference.resolved if message.reference else None
    target = replied_to if isinstance(replied_to, discord.Message) else None
    ours = target if target and target.author == me else None
    addressed = guild is None or mentioned or ours is not None

    if not (addressed or message.content):
        return None
    channel: Any = message.channel
    if guild and isinstance(channel, discord.PartialMessageable):
        channel = await fetch_channel(channel.id)  # a thread that we have not been told of
    text = _readable(message, [f"<@{me.id}>", f"<@!{me.id}>", *([role.mention] if role else [])])
    command, rest = split_command(text)
    if not addressed or command not in COMMANDS:  # typed, not picked from the menu
        command, rest = None, text
    to_slash_answer = ours is not None and ours.interaction_metadata is not None
    shown = (
        guild is None
        or client.intents.message_content
        or (me in message.mentions and not to_slash_answer)
    )
    author = message.author
    named = [each for each in message.raw_mentions if each != me.id]
    return Event(
        id=str(message.id),
        place=_place(channel, guild.id if guild else None),
        author=str(author.id),
        text=rest,
        command=command,
        arguments=COMMANDS[command].naming(named) if command else None,
        addressed=addressed,
        unreadable=addressed and not (shown or message.content or message.stickers),
        quoted=unescape(ours.content) if ours else None,
        target_text=_readable(target, []) if target else None,
        target_author=str(target.author.id) if target and not ours else None,
        admin=isinstance(author, discord.Member) and author.guild_permissions.manage_guild,
        locale=guild.preferred_locale.value if guild else None,
        handle={"message": str(message.id)},
    )


def from_interaction(interaction: discord.Interaction) -> Event | None:
    data: Any = interaction.data
    owner, text, arguments, target = None, "", None, None
    if "target_id" in data:  # from a message's menu
        target = data["resolved"]["messages"][data["target_id"]]
        named = (
            each.name for each in COMMANDS.values() if each.menu and each.menu.en == data["name"]
        )
        command = next(named, None)
    elif interaction.type is discord.InteractionType.application_command:
        command = data["name"]
        arguments = {option["name"]: str(option["value"]) for option in data.get("options", [])}
    elif interaction.type is discord.InteractionType.component:
        owner, command, text = read_button_data(data["custom_id"])
    elif interaction.type is discord.InteractionType.modal_submit:
        owner, command, text = read_button_data(data["custom_id"])
        text = f"{text} {forms.typed(data)}"
    else:
        return None
    private = bool(target) or command not in COMMANDS or COMMANDS[command].private
    return Event(
        id=str(interaction.id),
        place=_place(
            interaction.channel or discord.Object(interaction.channel_id or 0), interaction.guild_id
        ),
        author=str(interaction.user.id),
        text=text,
        command=command or "",
        arguments=arguments,
        target_text=target and target["content"],
        target_author=target and target["author"]["id"],
        button_owner=owner,
        admin=interaction.permissions.manage_guild or interaction.permissions.administrator,
        locale=interaction.locale.value,
        handle={"token": interaction.token, "deferred": "privately" if private else "publicly"},
    )


def _place(channel: Any, server: int | None) -> Place:
    if server is None:
        return Place("discord", str(channel.id), private=True)
    if isinstance(channel, discord.Thread):
        return Place("discord", str(channel.parent_id), str(channel.id), str(server))
    return Place("discord", str(channel.id), server=str(server))


def _readable(message: discord.Message, our_mentions: list[str]) -> str:
    """The text without our mention, and with names for ids, which mean nothing to a model."""
    names = {
        f"<@{bang}{user.id}>": f"@{user.display_name}"
        for user in message.mentions
        for bang in ("", "!")
    }
    names |= {each.mention: f"@{each.name}" for each in message.role_mentions}
    names |= {each.mention: f"#{each.name}" for each in message.channel_mentions}
    names |= dict.fromkeys(our_mentions, "")
    text = regex.sub(
        r"<(@[!&]?|#)\d+>", lambda match: names.get(match[0], match[0]), message.content
    )
    return regex.sub(r"<a?(:\w+:)\d+>", r"\1", text).strip()
