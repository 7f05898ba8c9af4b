"""Options and output that several commands share."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

if TYPE_CHECKING:
    from bot.config import Config
    from bot.storage.database import Database
    from nlp.text.language import Language

log = logging.getLogger(__name__)


class Lang(StrEnum):
    en = "en"
    zh = "zh"
    ja = "ja"

    @property
    def code(self) -> "Language":
        return self.value


EnvFile = Annotated[
    Path | None,
    typer.Option(
        envvar="OSHABERI_ENV_FILE",
        help="Read settings from this file, not from the config folder's .env.",
    ),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")
]
Model = Annotated[str | None, typer.Option(help="builtin, a Hugging Face id, or a model's folder.")]
Encoding = Annotated[
    str | None, typer.Option(help="The files' encoding, if it is guessed wrongly.")
]
Out = Annotated[
    Path | None, typer.Option(help="A file that only you can read; otherwise standard output.")
]
LanguageOption = Annotated[
    Lang | None, typer.Option("--lang", help="The language, if it is guessed wrongly.")
]


def load_config(env_file: Path | None) -> "Config":
    from bot import logs
    from bot.config import ENV_FILE, Config

    config = Config.load(env_file)
    if env_file:  # for child processes
        os.environ[ENV_FILE] = str(env_file)
    logs.hide(config.secrets)
    return config


@contextmanager
def opened(env_file: Path | None, *, create: bool = False) -> Iterator[tuple["Config", "Database"]]:
    """The settings and the database, less whatever has expired: the bot may have been off."""
    import asyncio

    from bot.storage import erasure
    from bot.storage.opening import open_database

    config = load_config(env_file)
    with open_database(config, create=create) as database:
        asyncio.run(erasure.expire(config, database))
        yield config, database


@contextmanager
def private_output(out: Path | None, config: "Config") -> Iterator[TextIO]:
    """A file that its owner alone can read, written whole or not at all; or standard output."""
    from bot.storage.key import key_path
    from nlp.atomic import replacing
    from nlp.errors import OshaberiError

    if out is None:
        yield sys.stdout
        return
    if out.resolve() in (config.database_path.resolve(), key_path(config).resolve()):
        raise OshaberiError(f"{out} is the bot's own file. Choose another --out.")
    with (
        replacing(out, mode=0o600) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file
    log.info("Wrote %s. It is not encrypted, and /forget cannot reach it.", out)


def one_line(text: str) -> str:
    """Someone's text, unable to pass for anything else on a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def answer(record: Mapping[str, object], text: str, as_json: bool) -> None:
    typer.echo(json.dumps(record, ensure_ascii=False) if as_json else text)
