"""`oshaberi sentiment`, and what `train sentiment` and `eval sentiment` share with it."""

import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import Encoding, EnvFile, Json, LanguageOption, answer, load_config
from nlp.errors import OshaberiError
from nlp.sentiment import sources
from training.sentiment.options import Layout

if TYPE_CHECKING:
    from bot.config import Config
    from nlp.encoder import Encoder
    from nlp.sentiment.classifier import Classifier, Verdict
    from nlp.text.language import Language
    from training.sentiment.evaluate import Figures
    from training.sentiment.sheet import Sheet

SentimentModel = Annotated[
    str | None, typer.Option("--model", help="builtin, or a folder from `train sentiment`.")
]
TextColumn = Annotated[str | None, typer.Option(help="The texts' column, if it is not found.")]
LabelColumn = Annotated[str | None, typer.Option(help="The labels' column, if it is not found.")]
Labels = Annotated[
    str | None,
    typer.Option(help="Names for the labels 0, 1 and so on, as sad,glad; or as 1=sad,5=glad."),
]


def sentiment(
    text: Annotated[
        str | None, typer.Argument(help="Without it, a text a line from standard input.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="A CSV, TSV or JSON Lines file to add label columns to.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new file for that CSV, in place of standard output.")
    ] = None,
    model: SentimentModel = None,
    text_column: TextColumn = None,
    lang: LanguageOption = None,
    encoding: Encoding = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Say whether texts are negative, neutral or positive."""
    if file and text is not None:
        raise OshaberiError("There is both a text and --file. Give one of them.")
    if out and (not file or out.exists()):
        raise OshaberiError("--out takes a new file for the labelled copy of --file. Give both.")
    language: Language | None = lang.code if lang else None
    if file:
        from training.sentiment.sheet import Sheet

        sheet = Sheet.read(file, Layout(text_column, encoding=encoding))
        _label_sheet(sheet, load_classifier(model, env_file), language, out, as_json)
        return
    classifier = load_classifier(model, env_file)
    for line in [text] if text is not None else _input_lines(encoding):
        _show(line, classifier.explain(line, language), as_json)


def encoder_of(config: "Config") -> Callable[[], "Encoder"]:
    @cache
    def encoder() -> "Encoder":
        from nlp.encoder import Encoder

        return Encoder(config.encoder_model, config.device)

    return encoder


def load_classifier(name: str | None, env_file: Path | None) -> "Classifier":
    config = load_config(env_file)
    return sources.load(name or config.sentiment_model, encoder_of(config), config.device)


def show_figures(file: str, figures: "Figures", as_json: bool, note: str = "") -> None:
    record = asdict(figures)
    lines = [f"  {key:28} {round(value, 3)}" for key, value in record.items() if value is not None]
    answer({"file": file, **record}, "\n".join([file + note, *lines]), as_json)


def _input_lines(encoding: str | None) -> Iterator[str]:
    """A file is read whole, in any encoding. A pipe or a keyboard is answered a line at a time."""
    from nlp.text.files import decode_text

    if encoding or sys.stdin.seekable():
        lines = io.StringIO(decode_text(sys.stdin.buffer.read(), "Standard input", encoding))
        yield from (line.removesuffix("\n") for line in lines)
        return
    for number, data in enumerate(sys.stdin.buffer, start=1):
        try:
            yield data.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError as error:
            raise OshaberiError(
                f"Standard input, line {number}: not valid UTF-8. Give its --encoding."
            ) from error


def _label_sheet(
    sheet: "Sheet",
    classifier: "Classifier",
    language: "Language | None",
    out: Path | None,
    as_json: bool,
) -> None:
    from nlp.atomic import replacing
    from training.sentiment.labelling import write_labelled

    texts, labels = sheet.texts(), classifier.design.labels
    verdicts = classifier.classify(texts, language)
    if out:
        # Without the byte-order mark, Excel takes UTF-8 for the system's code page.
        with replacing(out) as scratch, scratch.open("w", encoding="utf-8-sig") as file:
            write_labelled(file, sheet, labels, verdicts)
    elif as_json:
        for text, verdict in zip(texts, verdicts, strict=True):
            answer({"text": text, "label": verdict.label, "scores": verdict.scores}, "", as_json)
    else:
        write_labelled(sys.stdout, sheet, labels, verdicts)


def _show(text: str, verdict: "Verdict", as_json: bool) -> None:
    words = f"  ({', '.join(verdict.words)})" if verdict.words else ""
    line = f"{verdict.label} {verdict.scores[verdict.label]:.0%}{words}"
    answer({"text": text, **asdict(verdict)}, line, as_json)
