"""The `oshaberi` command. Each command imports what it needs when it runs, so `--help` is quick."""

import io
import logging
import os
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from bot.cli import (
    access,
    answers,
    data,
    doctor,
    evaluate,
    models,
    retrain,
    sentiment,
    serve,
    setup,
    train,
    vectors,
)
from bot.cli.common import EnvFile
from bot.logs import start_logging
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

app = typer.Typer(
    help="A self-hosted Discord and Telegram bot that chats in English, Chinese and Japanese.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(setup.setup)
app.command()(serve.run)
app.command()(serve.chat)
app.command()(sentiment.sentiment)
app.command()(doctor.doctor)
app.command()(retrain.retrain)
app.add_typer(models.app, name="models")
app.add_typer(answers.app, name="answers")
app.add_typer(access.app, name="access")
app.add_typer(vectors.app, name="vectors")
app.add_typer(data.app, name="data")
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="eval")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"oshaberi {version('oshaberi')}")
        raise typer.Exit


@app.callback()
def _before_any(
    env_file: EnvFile = None,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    if env_file:  # each command reads the option from here if it is not given again
        os.environ["OSHABERI_ENV_FILE"] = str(env_file)


def main() -> NoReturn:
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not sys.stderr.isatty():  # a log file has no use for bars
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    start_logging()
    status = _run()
    # A thread may still be loading a model or waiting for a line, and either would hang or crash
    # an orderly exit. Every command has closed its own files by now.
    sys.stdout.flush()
    os._exit(status)


def _run() -> int:
    try:
        app(prog_name="oshaberi")
    except SystemExit as stop:
        return int(stop.code or 0)
    except OshaberiError as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s. Check the path, its permissions and the free space.", error)
    except Exception:
        log.exception("This is a fault in Oshaberi. Please report it.")  # through the redaction
    return 1
