"""`oshaberi setup`."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot import logs
from bot.cli.common import EnvFile, load_config
from bot.cli.serve import HOW_TO_GET_TOKENS
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from bot.config import Config

log = logging.getLogger(__name__)


def setup(env_file: EnvFile = None) -> None:
    """Enter the tokens, and fetch the models."""
    from bot import checks
    from bot.config import default_env_file
    from nlp.chat import sources
    from nlp.chat.model import is_server
    from nlp.fetch import model_folder

    path = env_file or default_env_file()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    config = load_config(path)
    typer.echo(f"{HOW_TO_GET_TOKENS}\nOne is enough. Enter alone leaves a token as it is.")
    for platform, check in (("discord", checks.discord), ("telegram", checks.telegram)):
        if token := _ask_for_token(platform, config, check):
            _write_setting(path, f"OSHABERI_{platform.upper()}_TOKEN", token)
    typer.echo(f"The settings are in {path}.")
    for name, language in {config.model_for(code): code for code in config.languages}.items():
        if is_server(name):
            continue  # `doctor` asks it whether it is there
        try:
            sources.locate(name, language)
            typer.echo(f"{name} is ready.")
        except OshaberiError as error:
            log.warning("%s", sources.with_stand_in(name, error))
    try:
        model_folder(config.encoder_model)
        typer.echo(f"{config.encoder_model} is ready.")
    except OshaberiError as error:
        log.warning("%s Until then, sentiment and the default word vectors are off.", error)
    typer.echo(f"Start the bot with: oshaberi run{f' --env-file {env_file}' if env_file else ''}")


def _ask_for_token(platform: str, config: "Config", check: Callable[["Config"], str]) -> str:
    """A token that the platform accepts, or nothing."""
    field = f"{platform}_token"
    while token := _read_secret(f"{platform.title()} token"):
        logs.hide([token])
        try:
            checked = config.parse({f"OSHABERI_{field.upper()}": token})
            typer.echo(
                f"It works: {check(config.model_copy(update={field: getattr(checked, field)}))}"
            )
            break
        except OshaberiError as error:
            if not sys.stdin.isatty():  # a script's next line is not a second try
                raise
            log.error("%s", error)
    return token


def _read_secret(label: str) -> str:
    if sys.stdin.isatty():
        typed: str = typer.prompt(label, default="", show_default=False, hide_input=True)
    else:
        typed = sys.stdin.readline()
    return typed.strip().strip("\"'")


def _write_setting(path: Path, name: str, value: str) -> None:
    """Change one setting, and leave the rest of the file as the operator wrote it."""
    import regex

    from nlp.atomic import replacing
    from nlp.text.files import read_text

    line = rf"^[ \t]*(export +)?{name}[ \t]*=.*$"
    text, found = regex.subn(line, f"{name}={value}", read_text(path), flags=regex.M | regex.I)
    if not found:
        text = f"{text.rstrip()}\n{name}={value}\n".lstrip()
    with replacing(path.resolve(), mode=0o600) as scratch:
        scratch.write_text(text, encoding="utf-8")
