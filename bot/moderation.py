"""What a pause or a block stops."""

from collections.abc import Mapping

from bot.commands.definition import Command
from bot.messages import Event, Platform
from bot.storage import entries, exchanges, rules
from bot.storage.database import Transaction


def is_barred(tx: Transaction, event: Event, commands: Mapping[str, Command]) -> bool:
    """Nothing bars a person's rights over their data, and no admin bars an admin's commands."""
    command, bar = commands.get(event.command or ""), rules.bar(tx, event)
    if command and (command.right or (command.admin and bar == "admin")):
        return False
    return bar is not None


def drop_barred(tx: Transaction, platform: Platform, commands: Mapping[str, Command]) -> None:
    for entry in entries.waiting(tx, platform):
        if is_barred(tx, entry.event, commands):
            entries.end(tx, entry, "refused")
            exchanges.retract(tx, entry)
