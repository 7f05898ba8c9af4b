"""Telegram's users, chats and messages, and how each looks on the wire."""

import time
from dataclasses import dataclass, field

from tests.servers.base import Button


@dataclass(eq=False)
class User:
    id: int
    name: str
    username: str | None = None
    language: str | None = None
    is_bot: bool = False

    @property
    def mention(self):
        return f"@{self.username}"

    def payload(self):
        data = {"id": self.id, "is_bot": self.is_bot, "first_name": self.name}
        return data | present(username=self.username, language_code=self.language)


# Shared placeholders that fill `from` when a chat, not a person, is the sender.
ANONYMOUS_ADMIN = User(1087968824, "Group", "GroupAnonymousBot", is_bot=True)
CHANNEL_SENDER = User(136817688, "Channel", "Channel_Bot", is_bot=True)
SERVICE = User(777000, "Telegram")


@dataclass(eq=False, repr=False)
class Chat:
    id: int
    type: str
    title: str
    user: User | None = None
    is_forum: bool = False
    # Everyone who is not listed is a plain member.
    statuses: dict = field(default_factory=dict)
    messages: dict = field(default_factory=dict)
    topics: dict = field(default_factory=dict)
    blocked: bool = False
    migrated_to: "Chat | None" = None

    def __repr__(self):
        return f"<{self.type} {self.title}>"

    def payload(self):
        data = {"id": self.id, "type": self.type}
        if self.user:
            return data | present(first_name=self.user.name, username=self.user.username)
        return data | present(title=self.title, is_forum=self.is_forum)

    def add(self, author, **fields):
        message = Message(len(self.messages) + 1, self, author, **fields)
        self.messages[message.id] = message
        return message

    def member(self, user):
        status = self.statuses.get(user, "member")
        data = {"status": status, "user": user.payload()}
        if status in ("creator", "administrator"):
            data["is_anonymous"] = False
        if status == "administrator":
            rights = (
                *("manage_chat", "delete_messages", "manage_video_chats", "restrict_members"),
                *("change_info", "invite_users", "post_stories", "edit_stories", "delete_stories"),
            )
            data |= {f"can_{right}": True for right in rights}
            data |= {"can_be_edited": False, "can_promote_members": False}
        return data | ({"until_date": 0} if status == "kicked" else {})


@dataclass(eq=False)
class Topic:
    chat: Chat
    # The service message that announced the topic. Its id is the topic's.
    opening: "Message" = field(repr=False)

    @property
    def id(self):
        return self.opening.id


@dataclass(eq=False)
class Message:
    id: int
    chat: Chat
    author: User = field(repr=False)
    text: str = ""
    kind: str = "text"
    topic: Topic | None = None
    files: list = field(default_factory=list)
    pings: set = field(default_factory=set)
    entities: list = field(default_factory=list, repr=False)
    reply_to: "Message | None" = field(default=None, repr=False)
    keyboard: list = field(default_factory=list, repr=False)
    # Further fields of the payload, such as sender_chat.
    extra: dict = field(default_factory=dict, repr=False)
    params: dict = field(default_factory=dict, repr=False)
    date: int = field(default_factory=lambda: int(time.time()), repr=False)
    edited: bool = field(default=False, repr=False)
    deleted: bool = field(default=False, repr=False)
    update_id: int | None = field(default=None, repr=False)

    @property
    def buttons(self):
        return [
            Button(item["text"], item.get("callback_data"), item.get("url"))
            for row in self.keyboard
            for item in row
        ]

    def payload(self, nested=False):
        data = {
            "message_id": self.id,
            "from": self.author.payload(),
            "chat": self.chat.payload(),
            "date": self.date,
        }
        if self.kind == "text":
            data |= present(text=self.text, entities=self.entities)
        else:
            data |= present(caption=self.text, caption_entities=self.entities) | self._media()
        if self.keyboard:
            data["reply_markup"] = {"inline_keyboard": self.keyboard}
        if self.edited:
            data["edit_date"] = int(time.time())
        return data | self._threading(nested) | self.extra

    def _media(self):
        file = {"file_id": f"file-{self.id}", "file_unique_id": f"unique-{self.id}"}
        picture = file | {"width": 512, "height": 512}
        sticker = picture | {"type": "regular", "is_animated": False, "is_video": False}
        media = {"photo": [picture], "document": file, "sticker": sticker | {"emoji": "👋"}}
        return {self.kind: media[self.kind]} if self.kind in media else {}

    def _threading(self, nested):
        data, target = {}, self.reply_to
        if self.topic:
            data = {"message_thread_id": self.topic.id, "is_topic_message": True}
            # A message in a topic that answers nobody looks like a reply to the topic's opening.
            if not target and self.topic.opening is not self:
                target = self.topic.opening
        elif target and self.chat.type == "supergroup":
            root = target
            while root.reply_to:
                root = root.reply_to
            data = {"message_thread_id": root.id}
        if target and not nested and not target.deleted:
            data["reply_to_message"] = target.payload(nested=True)
        return data


@dataclass(eq=False)
class Press:
    id: str
    message: Message
    update_id: int | None = None
    answer: dict | None = None


def present(**fields):
    """Telegram leaves out a field that is empty."""
    return {name: value for name, value in fields.items() if value}
