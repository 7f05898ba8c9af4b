"""One definition gives every platform its command, its menu entry and its help."""

import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bot.commands.request import RefusedError, Request, Services
from bot.config import Config
from bot.messages import Platform
from bot.wording import Text
from nlp.text.language import Language

Handler = Callable[..., Awaitable[None]]  # the request, then the arguments by name
Completer = Callable[[Services, str, Language], Awaitable[list[str]]]
Splitter = Callable[[str], list[str]]

USAGE = Text(en="Use it like this: {usage}", zh="用法：{usage}", ja="使い方：{usage}")


@dataclass(frozen=True)
class Argument:
    name: str
    help: Text
    required: bool = False
    choices: tuple[str, ...] = ()  # without any, it is free text and takes the rest of the line
    servers_only: bool = False  # left out of the help elsewhere
    whole_number: bool = False
    person: bool = False  # an id, picked from a list where the platform has one
    complete: Completer | None = None  # suggests values while it is being typed


@dataclass(frozen=True)
class Command:
    name: str
    help: Text
    handler: Handler
    arguments: tuple[Argument, ...] = ()
    private: bool = False  # answered to the asker alone, where the platform can do that
    admin: bool = False
    feature: str | None = None  # the switch in /settings that turns it off
    split: Splitter | None = None  # cuts typed text into the arguments, in their order
    pattern: str | None = None  # how it is typed, if not as its arguments one after another
    right: bool = False  # over one's own data: no pause, block, crush or delay stands in its way
    fleeting: bool = False  # see `Reply.fleeting`
    menu: Text | None = None  # its name in a message's menu; it also reads a replied-to message
    form: Text | None = None  # its buttons first ask for text, under this title, where they can
    listed: Callable[[Config, Platform], bool] = lambda config, platform: True  # in menus and help

    @property
    def names_a_person(self) -> bool:
        return any(argument.person for argument in self.arguments)

    def naming(self, mentioned: list[int]) -> dict[str, str] | None:
        """The arguments, if this takes a person and one was mentioned."""
        names = [argument.name for argument in self.arguments if argument.person]
        return {names[0]: str(mentioned[0])} if names and mentioned else None

    def usage(self, *, in_server: bool, brief: bool = False) -> str:
        """A `brief` one has only what is required, so that /help fits in one message."""
        words = [f"/{self.name}"]
        for argument in self.arguments:
            if argument.required or (not brief and (in_server or not argument.servers_only)):
                word = "|".join(argument.choices) or argument.name
                words.append(f"<{word}>" if argument.required else f"[{word}]")
        return f"/{self.name} {self.pattern}" if self.pattern else " ".join(words)

    def parse(self, request: Request) -> dict[str, str]:
        """The handler's arguments, from typed text or from a platform's own form."""
        values, rest = request.event.arguments, ""
        if values is None:
            values, rest = self._read(request.event.text)
        missing = any(each.required and not values.get(each.name) for each in self.arguments)
        if missing or (rest and self.arguments):
            raise RefusedError(USAGE, usage=self.usage(in_server=bool(request.event.place.server)))
        return {each.name: values[each.name] for each in self.arguments if values.get(each.name)}

    def _read(self, text: str) -> tuple[dict[str, str], str]:
        if self.split:
            names, parts = [each.name for each in self.arguments], self.split(text)
            return dict(zip(names, parts, strict=False)), "".join(parts[len(names) :])
        values = {}
        for argument in self.arguments:
            word, *rest = text.split(maxsplit=1) or [""]
            if not argument.choices:
                values[argument.name], text = text, ""
            elif keyword(word) in argument.choices:
                values[argument.name], text = keyword(word), "".join(rest)
        return values, text


def keyword(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).lower()


def command(
    name: str, help: Text, *arguments: Argument, **traits: Any
) -> Callable[[Handler], Command]:
    """Makes a handler a `Command`, whose other fields are the `traits`."""
    return lambda handler: Command(name, help, handler, arguments, **traits)
