"""Each command, defined once and free of platform imports. To add one, list it here."""

from bot.commands import chat, guide, language, pictures, privacy, settings, words

COMMANDS = {
    command.name: command
    for command in (
        chat.chat,
        chat.reset,
        words.similar,
        words.similarity,
        words.analogy,
        words.vector,
        words.odd,
        pictures.cluster,
        pictures.tree,
        pictures.map_,
        language.language,
        settings.settings,
        privacy.privacy,
        privacy.forget,
        guide.help_,
        guide.start,
    )
}
