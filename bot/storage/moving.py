"""A Telegram group gets a new id when it becomes a supergroup. All that it has goes with it."""

from bot.messages import Platform
from bot.storage import answers, consent, exchanges, preferences, rules
from bot.storage.database import Transaction
from bot.storage.preferences import Scope


def move_chat(tx: Transaction, platform: Platform, old: str, new: str) -> None:
    for move_by_id in (exchanges.move_chat, consent.move_chat):
        move_by_id(tx, platform, old, new)
    for move in (preferences.move, answers.move, rules.move):
        move(tx, Scope.group_chat(platform, old), Scope.group_chat(platform, new))
