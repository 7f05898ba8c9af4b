"""Each command, defined once and free of platform imports. To add one, list it here."""

from bot.commands import (
    chat,
    consent,
    guide,
    language,
    moderation,
    pictures,
    privacy,
    ratings,
    review,
    sentiment,
    settings,
    stats,
    teaching,
    words,
)
from bot.commands.definition import Command
from bot.config import Config
from bot.messages import Platform

COMMANDS = {
    command.name: command
    for command in (
        chat.chat,
        chat.reset,
        sentiment.sentiment,
        words.similar,
        words.similarity,
        words.analogy,
        words.vector,
        words.odd,
        pictures.cluster,
        pictures.tree,
        pictures.map_,
        teaching.teach,
        ratings.rate,
        ratings.better,
        language.language,
        privacy.privacy,
        consent.optin,
        consent.optout,
        privacy.mydata,
        privacy.forget,
        guide.help_,
        guide.start,
        settings.settings,
        review.review,
        review.list_answers,
        review.unteach,
        stats.stats,
        moderation.pause,
        moderation.block,
        moderation.unblock,
    )
}


def menu_for(config: Config, platform: Platform) -> list[Command]:
    return [command for command in COMMANDS.values() if command.listed(config, platform)]
