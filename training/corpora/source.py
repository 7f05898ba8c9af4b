"""A file's text together with its name, so that every complaint can say where."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nlp.errors import OshaberiError
from nlp.text.files import read_text


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> Self:
        return cls(str(path), read_text(path, encoding))

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        # Not `splitlines`: it also breaks at U+2028 and its kin, which occur inside messages.
        for number, line in enumerate(self.text.split("\n"), start=1):
            if line.strip():
                yield number, line

    def error(self, line: int, message: str) -> OshaberiError:
        return OshaberiError(f"{self.name}, line {line}: {message}")
