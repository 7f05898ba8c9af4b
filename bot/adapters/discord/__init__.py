"""Discord, through discord.py."""

from bot.adapters.discord.adapter import DiscordAdapter, check_token

__all__ = ["DiscordAdapter", "check_token"]
