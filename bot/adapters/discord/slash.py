"""Our commands as Discord's slash commands."""

from typing import Any

import discord

from bot.commands.definition import Argument, Command
from bot.wording import Text, Tongue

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


def _option(argument: Argument) -> dict[str, object]:
    choices = [{"name": choice, "value": choice} for choice in argument.choices]
    return {
        "type": discord.AppCommandOptionType.string.value,
        **_described(argument.name, argument.help),
        "required": argument.required,
        **({"choices": choices} if choices else {}),
    }


def _described(name: str, help: Text) -> dict[str, object]:
    translations = {locale: help.to(tongue) for locale, tongue in _LOCALES.items()}
    return {"name": name, "description": help.en, "description_localizations": translations}
