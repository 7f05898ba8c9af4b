"""Telegram's updates as events."""

from datetime import timedelta

import regex
from telegram import CallbackQuery, Chat, Message, MessageEntity, Update, User

from bot.commands import COMMANDS
from bot.messages import MASKED, Event, Place, read_button_data, split_command

# An edit is the same event as its message, so it is answered only if the message was not: say,
# when the edit adds the mention. Later than this, it is not a correction, and is left alone.
EDITS_WITHIN = timedelta(minutes=15)

_COMMAND_FOR = regex.compile(r"(/\w+)@(\w+)", regex.ASCII)
_WORDLESS = (
    "sticker",
    "photo",
    "animation",
    "video",
    "video_note",
    "voice",
    "audio",
    "document",
    "dice",
    "poll",
    "location",
    "contact",
)


def from_update(update: Update, me: User) -> Event | None:
    if update.callback_query:
        return _from_press(update.callback_query, me)
    message = update.message or update.edited_message
    if message is None or not _is_from_a_person(message):
        return None
    if message.edit_date and message.edit_date - message.date > EDITS_WITHIN:
        return None

    text, mentioned = _without_mention(message, me)
    if named := _COMMAND_FOR.match(text):
        if named[2].lower() != (me.username or "").lower():
            return None
        text, mentioned = named[1] + text[named.end() :], True
    target = message.reply_to_message
    if target and target.forum_topic_created:  # every message in a topic "replies" to its first
        target = None
    ours = target if target and target.from_user == me else None
    addressed = message.chat.type == Chat.PRIVATE or mentioned or ours is not None
    command, text = (None, text) if message.forward_origin else split_command(text)
    if command and not addressed and command not in COMMANDS:
        return None  # another bot's, most likely

    sender, user = message.sender_chat, message.from_user
    assert user
    return Event(
        id=f"{me.id}:{message.chat_id}:{message.media_group_id or message.message_id}",
        place=_place(message),
        author=_author(message),
        text=text,
        command=command,
        arguments=_named_person(message, command, me),
        addressed=addressed or command is not None,
        forwarded=message.forward_origin is not None,
        quoted=(ours.text or ours.caption) if ours else None,
        target_text=(target.text or target.caption or "") if target else None,
        target_author=_author(target) if target and not ours else None,
        sent_at=(message.edit_date or message.date).timestamp(),
        admin=sender.id == message.chat_id if sender else None,  # only admins post as the group
        can_press=sender is None,  # a press would come from the person behind the mask
        locale=user.language_code,
        handle={"message": str(message.message_id)},
    )


def _from_press(press: CallbackQuery, me: User) -> Event | None:
    if not isinstance(press.message, Message) or not press.data:
        return None
    owner, command, text = read_button_data(press.data)
    return Event(
        id=f"{me.id}:press:{press.id}",
        place=_place(press.message),
        author=str(press.from_user.id),
        text=text,
        command=command or "",
        button_owner=owner,
        locale=press.from_user.language_code,
        handle={"message": str(press.message.message_id), "press": press.id},
    )


def _is_from_a_person(message: Message) -> bool:
    if message.from_user is None or message.is_automatic_forward:
        return False
    if message.from_user.is_bot and not message.sender_chat:
        return False
    return bool(message.text or message.caption) or any(
        getattr(message, kind) for kind in _WORDLESS
    )


def _author(message: Message) -> str:
    """With `sender_chat`, the user is a placeholder that every anonymous sender shares."""
    if message.sender_chat:
        return f"{MASKED}{message.sender_chat.id}"
    return str(message.from_user.id) if message.from_user else ""


def _named_person(message: Message, command: str | None, me: User) -> dict[str, str] | None:
    """Telegram gives the id behind a mention only for people who have no @name."""
    named = [each.user.id for each in message.entities if each.user and each.user != me]
    return COMMANDS[command].naming(named) if command in COMMANDS else None


def _place(message: Message) -> Place:
    # Outside forums, `message_thread_id` only names a chain of replies.
    topic = str(message.message_thread_id) if message.is_topic_message else ""
    return Place("telegram", str(message.chat_id), topic, private=message.chat.type == Chat.PRIVATE)


def _without_mention(message: Message, me: User) -> tuple[str, bool]:
    """Found by name, not by entity: Telegram marks none straight after a Chinese character."""
    name = rf"(?<![A-Za-z0-9_/])@{regex.escape(me.username or '')}(?![A-Za-z0-9_]) ?"
    text, count = regex.subn(
        name, "", message.text or message.caption or "", flags=regex.IGNORECASE
    )
    entities = (*message.entities, *message.caption_entities)
    linked = any(each.type == MessageEntity.TEXT_MENTION and each.user == me for each in entities)
    return text.strip(), count > 0 or linked
