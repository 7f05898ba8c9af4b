"""The options that every command on word vectors takes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import Encoding, EnvFile, Json, LanguageOption, answer, load_config

if TYPE_CHECKING:
    from nlp.vectors.space import Space


@dataclass(frozen=True)
class VectorOptions:
    vectors: Annotated[Path | None, typer.Option(help="A word2vec, GloVe or fastText file.")] = None
    lang: LanguageOption = None
    encoding: Encoding = None
    as_json: Json = False
    env_file: EnvFile = None

    def space_for(self, words: Sequence[str]) -> "Space":
        """The vectors in the given file, or else those of the language that `words` are in."""
        from bot.reader import Reader
        from bot.vectors import WordVectors
        from nlp.text.language import detect_list

        config = load_config(self.env_file)
        language = self.lang.code if self.lang else detect_list(words, config.languages)
        return WordVectors(config, Reader(config)).open(language, self.vectors, self.encoding)

    def answer(self, record: Mapping[str, object], text: str) -> None:
        answer(record, text, self.as_json)


def with_vector_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `VectorOptions` in place of the command's first parameter."""
    shared = inspect.signature(VectorOptions).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        command(VectorOptions(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return run
