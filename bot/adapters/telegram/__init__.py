"""Telegram, through python-telegram-bot."""

from bot.adapters.telegram.adapter import TelegramAdapter, check_token

__all__ = ["TelegramAdapter", "check_token"]
