"""What comes in and what goes out, in no platform's terms."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

from nlp.text.language import Language

Platform = Literal["discord", "telegram", "terminal"]

ANYONE = "*"  # as a button's owner
MASKED = "chat:"  # begins the id of an anonymous admin, or of a channel
PERSON_ID = rf"({MASKED}-)?[0-9]{{1,20}}"

# As a Chinese or Japanese keyboard types it.
_WIDE_COMMAND = re.compile(r"^[/／][A-Za-zＡ-Ｚａ-ｚ]+")


@dataclass(frozen=True)
class Place:
    platform: Platform
    chat: str
    topic: str = ""  # a Discord thread or a Telegram topic, within `chat`
    server: str = ""  # only Discord has them
    private: bool = False


@dataclass(frozen=True)
class Event:
    """A message, a command or a button press. A press arrives as the command that it stands for."""

    id: str  # the same if the platform delivers it again
    place: Place
    author: str
    text: str = ""  # without the bot's mention or the command's name
    command: str | None = None
    arguments: dict[str, str] | None = None  # if the platform has already parsed them
    addressed: bool = True  # false for what members say to each other
    forwarded: bool = False  # the words are someone else's
    unreadable: bool = False  # the platform withheld the text
    quoted: str | None = None  # the bot's own message that this replies to
    target_text: str | None = None  # of any message that a command is used on
    target_author: str | None = None
    sent_at: float | None = None  # by the platform's clock, where it delivers old messages
    button_owner: str | None = None  # whom the pressed button was offered to
    can_press: bool = True  # false where buttons must be spelt out as commands
    admin: bool | None = None  # None if the platform has to be asked
    locale: str | None = None
    handle: dict[str, str] = field(default_factory=dict, repr=False)  # for the adapter to answer by

    @property
    def conversation(self) -> tuple[str, str, str, str]:
        """Context is kept, and order is held, for each of these."""
        return self.place.platform, self.place.chat, self.place.topic, self.author

    @property
    def is_talk(self) -> bool:
        """Whether it is a plain message, for the chat model."""
        return self.command is None and bool(self.text) and not self.unreadable


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Picture(File):
    """A file to be shown, not downloaded."""


@dataclass(frozen=True)
class Button:
    """Pressing it runs `command` as if the person had typed it, so it outlives a restart."""

    label: str
    command: str  # such as "/forget confirm"
    anyone: bool = False  # else only the person who is being answered may press it


@dataclass(frozen=True)
class Reply:
    text: str = ""  # always plain text
    attachment: File | None = None
    buttons: tuple[Button, ...] = ()
    private: bool = False  # for the asker alone, where the platform can do that
    fleeting: bool = False  # after a button press, a pop-up will do in place of a message
    language: Language | None = None
    model: str | None = None  # which one wrote it, if any did


def split_command(line: str) -> tuple[str | None, str]:
    """("chat", "hello") for "/chat hello", and (None, line) for a line that is not a command."""
    narrowed = _WIDE_COMMAND.sub(lambda name: unicodedata.normalize("NFKC", name[0]), line)
    match = re.fullmatch(r"/([A-Za-z]\w*+)(?![!-~])\s*(.*)", narrowed, re.ASCII | re.DOTALL)
    return (match[1].lower(), match[2].strip()) if match else (None, line)


def button_data(button: Button, owner: str) -> str:
    """What a platform hands back when the button is pressed. Telegram allows 64 bytes."""
    return f"{ANYONE if button.anyone else owner} {button.command}"


def read_button_data(data: str) -> tuple[str, str | None, str]:
    """The owner, the command and its text."""
    owner, _, line = data.partition(" ")
    return owner, *split_command(line)
