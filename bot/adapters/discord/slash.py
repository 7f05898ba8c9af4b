"""Our commands as Discord's slash commands."""

from typing import Any

import discord
from discord.app_commands import Choice

from bot.adapters.base import Receiver
from bot.commands.definition import Argument, Command
from bot.wording import Text, Tongue

MOST_CHOICES, CHOICE_LENGTH = 25, 100
_LOCALES = {"zh-CN": Tongue("zh"), "zh-TW": Tongue("zh", traditional=True), "ja": Tongue("ja")}


def slash_command(command: Command) -> Any:
    managers = discord.Permissions(manage_guild=True).value
    return {
        "type": discord.AppCommandType.chat_input.value,
        **_described(command.name, command.help),
        "options": [_option(argument) for argument in command.arguments],
        # This only tidies members' menus. The router checks who is an admin.
        "default_member_permissions": managers if command.admin else None,
    }


def message_command(name: Text) -> Any:
    """An entry in the menu of every message."""
    kind = discord.AppCommandType.message.value
    return {"type": kind, "name": name.en, "name_localizations": _translations(name)}


async def autocomplete(interaction: discord.Interaction, receiver: Receiver) -> None:
    data: Any = interaction.data
    option = next(each for each in data["options"] if each.get("focused"))
    values = await receiver.suggest(
        data["name"], option["name"], option["value"], interaction.locale.value
    )
    choices = [Choice(name=each, value=each) for each in values if len(each) <= CHOICE_LENGTH]
    await interaction.response.autocomplete(choices[:MOST_CHOICES])


def _option(argument: Argument) -> dict[str, object]:
    kinds = discord.AppCommandOptionType
    choices = [{"name": choice, "value": choice} for choice in argument.choices]
    option = _described(argument.name, argument.help) | {"required": argument.required}
    if argument.person:
        return option | {"type": kinds.user.value}
    return option | {
        "type": (kinds.integer if argument.whole_number else kinds.string).value,
        **({"choices": choices} if choices else {"autocomplete": bool(argument.complete)}),
    }


def _described(name: str, help: Text) -> dict[str, object]:
    return {"name": name, "description": help.en, "description_localizations": _translations(help)}


def _translations(text: Text) -> dict[str, str]:
    return {locale: text.to(tongue) for locale, tongue in _LOCALES.items()}
