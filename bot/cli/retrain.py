"""`oshaberi retrain`."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import Encoding, EnvFile, Json, Lang, answer, one_line, opened
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from bot.cli.retraining import Gathered, Outcome
    from bot.config import Config
    from bot.storage.database import Database
    from nlp.chat.model import Turn
    from nlp.text.language import Language

log = logging.getLogger(__name__)


def retrain(
    files: Annotated[list[Path] | None, typer.Argument(help="Corpora of your own to add.")] = None,
    lang: Annotated[Lang | None, typer.Option(help="This language alone.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is in, what is out and why.")
    ] = False,
    minutes: Annotated[
        float, typer.Option(min=0.01, help="The longest that tuning may take, for each language.")
    ] = 30,
    withdrawn: Annotated[
        bool, typer.Option("--withdrawn", help="Only rebuild withdrawn versions, as the bot does.")
    ] = False,
    encoding: Encoding = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Tune the chat model on what people approved of. It is used only if it proves better."""
    if hasattr(os, "nice"):  # a running bot's replies come first
        os.nice(19 if withdrawn else 10)
    if withdrawn:
        if files or dry_run or lang:
            raise OshaberiError("--withdrawn takes no files, --lang or --dry-run. Leave them out.")
        _rebuild(env_file, minutes, as_json)
        return

    from bot.cli import retraining
    from bot.storage import material

    with opened(env_file, create=bool(files)) as (config, database):
        languages = (lang.code,) if lang else config.languages
        pairs = _read(files or [], encoding, [*languages, *config.languages])
        candidates = database.call(material.candidates, config)
        each = [retraining.gather(config, code, candidates, pairs[code]) for code in languages]
        gathered = [it for it in each if it.kept or it.dropped] or each[:1]
        for reason, count in database.call(material.unread, config).items() if dry_run else ():
            record = {"in": False, "count": count, "reason": reason}
            answer(record, f"out  {count} in the log: {reason}", as_json)
        for it in gathered:
            if dry_run:
                _list(it, as_json)
            out = "".join(f"; {count} out: {reason}" for reason, count in it.reasons.most_common())
            log.info("%s: %d in%s.", it.language, len(it.kept), out)
        _retrain_those_with_enough(config, database, gathered, minutes, dry_run, as_json)


def _retrain_those_with_enough(
    config: "Config",
    database: "Database",
    gathered: list["Gathered"],
    minutes: float,
    dry_run: bool,
    as_json: bool,
) -> None:
    from bot.cli import retraining
    from training.retrain.examples import shortfall

    lacking = {it.language: message for it in gathered if (message := shortfall(it.kept))}
    messages = [f"{language}: {message}" for language, message in lacking.items()]
    if len(lacking) == len(gathered) and not dry_run:
        raise OshaberiError(f"{' '.join(messages)} --dry-run shows what is left out, and why.")
    for message in messages:
        log.info("%s", message)
    failures: list[str] = []
    for it in gathered:
        if it.language not in lacking and not dry_run:
            with _noting(failures, it.language), _alone(config):
                _announce(retraining.retrain(config, database, it, minutes), as_json)
    if failures:
        raise OshaberiError(" ".join(failures))


def _rebuild(env_file: Path | None, minutes: float, as_json: bool) -> None:
    from bot.cli import retraining
    from bot.storage import versions

    failures: list[str] = []
    with opened(env_file) as (config, database), _alone(config):
        for version in database.call(versions.to_rebuild, config):
            with _noting(failures, version.language):
                if outcome := retraining.rebuild(config, database, version, minutes):
                    _announce(outcome, as_json)
    if failures:
        raise OshaberiError(" ".join(failures))


@contextmanager
def _noting(failures: list[str], language: str) -> Iterator[None]:
    """One language's trouble is not the others'."""
    try:
        yield
    except OshaberiError as error:
        failures.append(f"{language}: {error}")


@contextmanager
def _alone(config: "Config") -> Iterator[None]:
    from bot.storage import versions

    config.folders.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = versions.training_lock(config).acquire(timeout=1)
    except TimeoutError:
        raise OshaberiError("Another retraining is running. Wait for it to end.") from None
    with lock:
        yield


def _read(
    files: list[Path], encoding: str | None, likely: "list[Language]"
) -> "dict[Language, list[Turn]]":
    from nlp.chat.model import Turn
    from nlp.text.language import LANGUAGES, detect
    from training.corpora import pairs_of, read_corpus

    pairs: dict[Language, list[Turn]] = {language: [] for language in LANGUAGES}
    for file in files:
        corpus = read_corpus(file, encoding)
        if corpus.exported:
            raise OshaberiError(
                f"{file} is an export of the log, which /forget could not follow into a model. "
                "Leave it out: retrain reads the log itself."
            )
        for pair in pairs_of(corpus.conversations):
            pairs[detect("\n".join(pair), likely)].append(Turn(*pair))
    return pairs


def _list(gathered: "Gathered", as_json: bool) -> None:
    for example, reason in [*((each, None) for each in gathered.kept), *gathered.dropped]:
        record = {"in": not reason, "id": example.key, "language": gathered.language}
        text = f"{example.key}  {one_line(example.prompt)}  →  {one_line(example.reply)}"
        answer(
            record | {"prompt": example.prompt, "reply": example.reply, "reason": reason},
            f"out  {text}  ({reason})" if reason else f"in   {text}",
            as_json,
        )


def _announce(outcome: "Outcome", as_json: bool) -> None:
    version = outcome.version
    record = {"version": version.name, "promoted": outcome.promoted, "reason": outcome.reason}
    result = "now answers" if outcome.promoted else "is not taken up"
    answer(
        record | {"report": str(version.report), **outcome.figures},
        f"{version.name} {result}. {outcome.reason}\nReport: {version.report}",
        as_json,
    )
