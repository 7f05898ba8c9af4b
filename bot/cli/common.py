"""Options and output that several commands share."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.config import Config


class Lang(StrEnum):
    en = "en"
    zh = "zh"
    ja = "ja"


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
LanguageOption = Annotated[
    Lang | None, typer.Option("--lang", help="The language, if it is guessed wrongly.")
]


def load_config(env_file: Path | None) -> "Config":
    from bot import logs
    from bot.config import Config

    config = Config.load(env_file)
    logs.hide(config.secrets)
    return config


def answer(record: Mapping[str, object], text: str, as_json: bool) -> None:
    typer.echo(json.dumps(record, ensure_ascii=False) if as_json else text)
