"""`oshaberi data`."""

import re
import sys
from dataclasses import asdict, fields
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import backup
from bot.cli.common import EnvFile, Json, Out, answer, one_line, opened, private_output
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from bot.storage.material import Candidate

app = typer.Typer(help="Export, review, erase or back up what the bot holds.", no_args_is_help=True)

Ids = Annotated[list[str] | None, typer.Option(metavar="ID", help="An id, or all. Repeatable.")]


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


class PlatformName(StrEnum):
    discord = "discord"
    telegram = "telegram"
    terminal = "terminal"


@app.command()
def export(
    out: Out = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="By default, csv for a .csv file, and otherwise jsonl."),
    ] = None,
    trainable: Annotated[
        bool, typer.Option("--trainable", help="Only what may be trained on, as corrected.")
    ] = False,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Write the log, decrypted, as JSON Lines or CSV."""
    from bot.export import write_csv, write_json_lines
    from bot.storage.log import Logged, read_log

    if as_json and form is Format.csv:
        raise OshaberiError("--json and --format csv cannot both be had. Give one.")
    as_csv = form is Format.csv if form else out is not None and out.suffix.lower() == ".csv"
    with opened(env_file) as (config, database), private_output(out, config) as file:
        rows = map(asdict, read_log(config, database, as_corpus=trainable))
        if as_csv:
            write_csv(rows, [field.name for field in fields(Logged)], file)
        else:
            write_json_lines(rows, file)


@app.command()
def review(
    accept: Ids = None, reject: Ids = None, as_json: Json = False, env_file: EnvFile = None
) -> None:
    """Accept or reject rated replies and corrections for `retrain`, one by one or by id."""
    from bot.storage import material

    with opened(env_file) as (config, database):
        everything = database.call(material.candidates, config)
        waiting = [each for each in everything if each.objection == material.UNREVIEWED]
        if accept or reject:
            rejected = _chosen(reject or [], everything, waiting)
            accepted = _chosen(accept or [], everything, waiting)
            if "all" in (reject or ()):  # an id outranks "all"
                rejected = [each for each in rejected if each not in accepted]
            accepted = [each for each in accepted if each not in rejected]
            for chosen, verdict in ((accepted, True), (rejected, False)):
                database.call(material.review, [each.origin for each in chosen], accepted=verdict)
            counts = {"accepted": len(accepted), "rejected": len(rejected)}
            answer(counts, "Accepted: {accepted}. Rejected: {rejected}.".format(**counts), as_json)
            return
        for each in waiting:
            _show(each, as_json)
            if sys.stdin.isatty() and not as_json:
                key = _ask()
                if key in ("y", "n"):
                    database.call(material.review, [each.origin], accepted=key == "y")
                elif key == "q":
                    return
        if not waiting:
            typer.echo("Nothing is waiting for review.", err=True)
        elif not sys.stdin.isatty():
            typer.echo("Decide with --accept ID, --reject ID or --accept all.", err=True)


@app.command()
def forget(
    platform: PlatformName,
    author: Annotated[str, typer.Argument(help="The person's id, as in the export.")],
    env_file: EnvFile = None,
) -> None:
    """Erase one person, as their own /forget would, and any model that learnt from them."""
    import asyncio

    from bot.messages import PERSON_ID
    from bot.storage import erasure, versions

    author = author.strip().removeprefix(f"{platform}:").removeprefix("person:")
    if not re.fullmatch("operator" if platform == "terminal" else PERSON_ID, author):
        raise OshaberiError(
            f"{author} is not an id on {platform}. `data export` shows authors' ids."
        )
    with opened(env_file) as (config, database):
        count = asyncio.run(erasure.forget(config, database, platform.value, author))
        database.call(versions.purge, config, at_once=True)
    typer.echo(f"Exchanges erased: {count}.")


app.command()(backup.backup)
app.command()(backup.restore)


def _chosen(
    ids: list[str], everything: list["Candidate"], waiting: list["Candidate"]
) -> list["Candidate"]:
    by_id = {str(each.origin): each for each in everything}
    if unknown := [each for each in ids if each != "all" and each not in by_id]:
        raise OshaberiError(f"There is no {unknown[0]} to review. `data review` lists the ids.")
    named = [by_id[each] for each in ids if each != "all"]
    return list(dict.fromkeys([*named, *(waiting if "all" in ids else ())]))


def _ask() -> str:
    while True:
        typed: str = typer.prompt("Accept? yes, no, skip or quit", default="skip").strip().lower()
        if typed and any(word.startswith(typed) for word in ("yes", "no", "skip", "quit")):
            return typed[0]


def _show(each: "Candidate", as_json: bool) -> None:
    record = {"id": str(each.origin), "chat": each.place, "author": each.author}
    answer(
        record | {"language": each.language, "prompt": each.prompt, "reply": each.reply},
        f"\n{each.origin}  in {each.place}  by {each.author}\n"
        f"  > {one_line(each.prompt)}\n  < {one_line(each.reply)}",
        as_json,
    )
