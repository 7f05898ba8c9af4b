"""Buttons that ask for text before their command runs, as Discord's modals."""

from typing import Any

import discord

from bot.commands import COMMANDS
from bot.messages import read_button_data
from bot.storage.answers import ANSWER_CHARACTERS
from bot.wording import Tongue


def form_for(interaction: discord.Interaction) -> discord.ui.Modal | None:
    """It carries its button's data, so it too works after a restart."""
    data: Any = interaction.data
    if interaction.type is not discord.InteractionType.component:
        return None
    command = COMMANDS.get(read_button_data(data["custom_id"])[1] or "")
    if command is None or command.form is None:
        return None
    tongue = Tongue.of(interaction.locale.value) or Tongue("en")
    form = discord.ui.Modal(title=command.form.to(tongue), custom_id=data["custom_id"])
    box: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
        style=discord.TextStyle.paragraph, custom_id="text", max_length=ANSWER_CHARACTERS
    )
    form.add_item(discord.ui.Label(text=command.arguments[-1].help.to(tongue), component=box))
    form.stop()  # what is typed comes as an interaction, so discord.py need not keep the form
    return form


def typed(submitted: Any) -> str:
    return str(submitted["components"][0]["component"]["value"])
