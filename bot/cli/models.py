"""`oshaberi models`. A running bot follows at its next message."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import EnvFile, Json, Lang, answer, opened
from nlp.chat.model import shown
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from bot.config import Config
    from bot.storage.database import Transaction
    from bot.storage.versions import Described
    from nlp.text.language import Language

app = typer.Typer(
    help="List retrained versions, and choose which one answers.", no_args_is_help=True
)

BASE = "base"
Which = Annotated[Lang | None, typer.Option("--lang", help="Needed if several are retrained.")]


@app.command("list")
def list_(as_json: Json = False, env_file: EnvFile = None) -> None:
    """Each language's base model and its versions. A star marks the one that answers."""
    from bot.storage import versions
    from bot.storage.log import timestamp

    with opened(env_file, create=True) as (config, database):
        listed, sizes = database.call(versions.listed, config), database.call(versions.sizes)
        serving = {code: database.call(versions.serving, config, code) for code in config.languages}
    for language, folder in serving.items():
        base = shown(config.model_for(language))
        record = {"version": BASE, "language": language, "base": base, "serving": not folder}
        answer(record, f"{' ' if folder else '*'} {language} {BASE:7} {base}", as_json)
        for each in (each for each in listed if each.language == language):
            serves, size = each.folder == folder, sizes.get(each.id, 0)
            state, report = _obstacle(config, each) or "ready", each.report.exists() and each.report
            answer(
                record
                | {"version": each.name, "base": each.base, "serving": serves, "state": state}
                | {"time": timestamp(each.time), "examples": size, "verdict": each.verdict}
                | {"report": str(report) if report else None},
                f"{'*' if serves else ' '} {language} {each.name:7} {timestamp(each.time)[:10]}  "
                f"{size} examples, {state}. {each.verdict}",
                as_json,
            )


@app.command()
def use(
    version: Annotated[str, typer.Argument(help="A name from `models list`, or base.")],
    lang: Which = None,
    env_file: EnvFile = None,
) -> None:
    """Make a version the one that answers."""
    with opened(env_file) as (config, database):
        typer.echo(database.call(_use, config, version, lang.code if lang else None))


@app.command()
def rollback(lang: Which = None, env_file: EnvFile = None) -> None:
    """Go back to the version before the one that answers, or else to the base model."""
    with opened(env_file) as (config, database):
        typer.echo(database.call(_roll_back, config, lang.code if lang else None))


def _use(tx: "Transaction", config: "Config", name: str, language: "Language | None") -> str:
    from bot.storage import versions

    if name == BASE:
        return _switch(tx, config, language or _active(tx, config, None).language, None)
    chosen = next((each for each in versions.listed(tx, config) if each.name == name), None)
    if chosen is None or language not in (None, chosen.language):
        raise OshaberiError(f"There is no version {name}. `oshaberi models list` shows them.")
    if obstacle := _obstacle(config, chosen):
        raise OshaberiError(f"{name} cannot be used: it is {obstacle}. Choose another.")
    return _switch(tx, config, chosen.language, chosen)


def _roll_back(tx: "Transaction", config: "Config", language: "Language | None") -> str:
    from bot.storage import versions

    active = _active(tx, config, language)
    earlier = [
        each
        for each in versions.listed(tx, config)
        if each.language == active.language and each.id < active.id and not _obstacle(config, each)
    ]
    return _switch(tx, config, active.language, earlier[-1] if earlier else None)


def _switch(
    tx: "Transaction", config: "Config", language: "Language", to: "Described | None"
) -> str:
    from bot.storage import versions

    versions.use(tx, language, to)
    versions.purge(tx, config)
    return f"{to.name if to else shown(config.model_for(language))} now answers in {language}."


def _active(tx: "Transaction", config: "Config", language: "Language | None") -> "Described":
    from bot.storage import versions

    found = [each for each in versions.listed(tx, config) if each.state == "active"]
    found = [each for each in found if language in (None, each.language)]
    if not found:
        raise OshaberiError("The base model is already answering. See `oshaberi models list`.")
    if len(found) > 1:
        raise OshaberiError(f"Say which: --lang {' or '.join(each.language for each in found)}.")
    return found[0]


def _obstacle(config: "Config", version: "Described") -> str | None:
    if version.withdrawn_at:
        return "withdrawn"
    if version.state in ("training", "rejected"):
        return version.state
    if version.base != config.model_for(version.language):
        return f"made from {version.base}, which is no longer the chat model"
    return None if version.folder.exists() else "missing its folder"
