"""What the operator chooses about a GloVe run."""

from dataclasses import dataclass
from pathlib import Path

from nlp.errors import OshaberiError
from nlp.text.language import Language

_LEAST = {"dim": 1, "window": 1, "min_count": 1, "epochs": 1, "seed": 0}


@dataclass(frozen=True)
class Options:
    data: tuple[Path, ...]
    out: Path
    dim: int = 200
    window: int = 15
    min_count: int | None = None  # by default, to suit the size of the corpus
    epochs: int = 50
    seed: int = 0
    language: Language | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and value < least:
                flag = name.replace("_", "-")
                raise OshaberiError(f"--{flag} is {value}. Make it {least} or more.")
