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
    return {
        "type": (kinds.integer if argument.whole_number else kinds.string).value,
        **_described(argument.name, argument.help),
        "required": argument.required,
        **({"choices": choices} if choices else {"autocomplete": bool(argument.complete)}),
    }


def _described(name: str, help: Text) -> dict[str, object]:
    translations = {locale: help.to(tongue) for locale, tongue in _LOCALES.items()}
    return {"name": name, "description": help.en, "description_localizations": translations}
