"""Each command, defined once and free of platform imports. To add one, list it here."""

from bot.commands import chat, guide, language, privacy, settings

COMMANDS = {
    command.name: command
    for command in (
        chat.chat,
        chat.reset,
        language.language,
        settings.settings,
        privacy.privacy,
        privacy.forget,
        guide.help_,
        guide.start,
    )
}
