"""`oshaberi data`. None of these commands creates a database."""

import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import EnvFile, Json, load_config
from nlp.errors import OshaberiError

log = logging.getLogger(__name__)

app = typer.Typer(help="Export or erase what the bot has logged.", no_args_is_help=True)


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


class PlatformName(StrEnum):
    discord = "discord"
    telegram = "telegram"
    terminal = "terminal"


@app.command()
def export(
    out: Annotated[
        Path | None, typer.Option(help="A file that only you can read; otherwise standard output.")
    ] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="By default, csv for a .csv file, and otherwise jsonl."),
    ] = None,
    trainable: Annotated[
        bool, typer.Option("--trainable", help="Only what may be trained on.")
    ] = False,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Write the log, decrypted, as JSON Lines or CSV."""
    import asyncio

    from bot.export import write_csv, write_json_lines
    from bot.storage import erasure
    from bot.storage.exchanges import read_log
    from bot.storage.key import key_path
    from bot.storage.opening import open_database
    from nlp.atomic import replacing

    if as_json and form is Format.csv:
        raise OshaberiError("--json and --format csv cannot both be had. Give one.")
    config = load_config(env_file)
    if out and out.resolve() in (config.database_path.resolve(), key_path(config).resolve()):
        raise OshaberiError(f"{out} is the bot's own file. Choose another --out.")
    as_csv = form is Format.csv if form else out is not None and out.suffix.lower() == ".csv"
    write = write_csv if as_csv else write_json_lines
    with open_database(config, create=False) as database:
        asyncio.run(erasure.expire(database))  # the bot may have been off
        rows = (row for row in read_log(database) if row.trainable or not trainable)
        if out is None:
            write(rows, sys.stdout)
            return
        with (
            replacing(out, mode=0o600) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            write(rows, file)
    log.info("Wrote %s. It is not encrypted, and /forget cannot reach it.", out)


@app.command()
def forget(
    platform: PlatformName,
    author: Annotated[str, typer.Argument(help="The person's id, as in the export.")],
    env_file: EnvFile = None,
) -> None:
    """Erase one person, as their own /forget would."""
    import asyncio

    from bot.storage import erasure
    from bot.storage.opening import open_database

    with open_database(load_config(env_file), create=False) as database:
        count = asyncio.run(erasure.forget(database, platform.value, author))
    typer.echo(f"Exchanges erased: {count}.")
