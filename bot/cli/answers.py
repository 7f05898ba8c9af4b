"""`oshaberi answers`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import Encoding, EnvFile, Json, Out, answer, opened, private_output
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from bot.storage.answers import Lesson
    from bot.storage.database import Transaction
    from bot.storage.preferences import Scope

log = logging.getLogger(__name__)

app = typer.Typer(help="Import or export taught answers.", no_args_is_help=True)

Where = Annotated[
    str,
    typer.Argument(help="Such as discord:server:123 or telegram:chat:-100123, as /settings shows."),
]
OPERATOR = "operator"


@app.command("list")
def list_(as_json: Json = False, env_file: EnvFile = None) -> None:
    """The servers and chats that have answers."""
    from bot.storage import answers

    with opened(env_file) as (_, database):
        for scope, count in database.call(answers.scopes).items():
            answer({"name": str(scope), "answers": count}, f"{count:6}  {scope}", as_json)


@app.command()
def export(where: Where, out: Out = None, env_file: EnvFile = None) -> None:
    """Write one server's or chat's answers as CSV."""
    from bot.export import write_csv
    from bot.storage import answers

    def rows() -> Iterator[dict[str, str]]:
        after = 0
        while page := database.call(answers.page, scope, after=after):
            yield from ({"question": each.question, "answer": each.answer} for each in page)
            after = page[-1].id

    scope = _community(where)
    with opened(env_file) as (config, database), private_output(out, config) as file:
        write_csv(rows(), ["question", "answer"], file)


@app.command("import")
def import_(
    where: Where,
    file: Annotated[Path, typer.Argument(help="CSV or TSV, with question and answer columns.")],
    encoding: Encoding = None,
    env_file: EnvFile = None,
) -> None:
    """Add answers, all or none. One to a question that is already taught replaces it."""
    from bot.answers import TaughtAnswers
    from bot.reader import Reader

    scope, lessons = _community(where), _read(file, encoding)
    with opened(env_file, create=True) as (config, database):
        added = database.call(_add, scope, lessons)
        typer.echo(f"Answers added or changed in {scope}: {added}.")
        try:
            TaughtAnswers(database, Reader(config)).prepare(scope)
        except OshaberiError as error:
            log.warning("%s Until then, they match exact wording only.", error)


def _community(name: str) -> "Scope":
    from bot.storage.preferences import Scope

    scope = Scope.parse(name)
    if scope.scope.startswith("person:") or str(scope).startswith("discord:chat:"):
        raise OshaberiError(
            f"{scope} has no answers of its own. Name a Discord server, a Telegram chat, "
            "or a private chat such as telegram:private:123."
        )
    return scope


def _read(file: Path, encoding: str | None) -> list["Lesson"]:
    from bot.storage.answers import ANSWER_CHARACTERS, QUESTION_CHARACTERS, Lesson
    from nlp.taught.exact import normal_form
    from nlp.text.cells import original
    from nlp.text.clean import clean
    from training.corpora.records import normalise, pair_fields
    from training.corpora.source import Source
    from training.corpora.table import check_width, read_rows

    source, lessons = Source.read(file, encoding), dict[str, tuple[int, Lesson]]()
    header, rows = read_rows(source, pair_fields)
    if header is None:
        raise OshaberiError(
            f"{file} lacks a `question` or an `answer` column. Name both in a header."
        )
    names = [normalise(cell) for cell in header.cells]
    columns = [names.index(name) for name in pair_fields(names) or ()]
    for row in rows:
        check_width(source, row, least=max(columns) + 1, most=len(names))
        question, reply = (clean(original(row.cells[column])) for column in columns)
        if not (0 < len(question) <= QUESTION_CHARACTERS and 0 < len(reply) <= ANSWER_CHARACTERS):
            raise source.error(
                row.line,
                f"a question needs 1 to {QUESTION_CHARACTERS} characters, and its answer 1 to "
                f"{ANSWER_CHARACTERS}. Mend the row, or remove it.",
            )
        lesson = Lesson(question, reply, OPERATOR, OPERATOR)
        line, first = lessons.setdefault(normal_form(question), (row.line, lesson))
        if first.answer != reply:
            raise source.error(
                row.line, f"line {line} answers the same question. Keep one of them."
            )
    if not lessons:
        raise OshaberiError(f"{file} has no rows below its header. Add a question and its answer.")
    return [lesson for _, lesson in lessons.values()]


def _add(tx: "Transaction", scope: "Scope", lessons: list["Lesson"]) -> int:
    from bot.storage import answers

    added = 0
    for lesson in lessons:
        # An unchanged answer keeps its author, whose /forget must still find it.
        known = answers.to_exactly(tx, scope, lesson.question)
        if known is None or known.answer != lesson.answer:
            answers.add(tx, scope, lesson, live=True)
            added += 1
    if (room := answers.room(tx, scope)) < 0:
        raise OshaberiError(f"That is {-room} more answers than {scope} can hold. Import fewer.")
    return added
