"""What the operator chooses about a training run."""

from dataclasses import dataclass
from pathlib import Path

from nlp.text.language import Language

DEFAULT_EPOCHS = 10


@dataclass(frozen=True)
class Options:
    data: tuple[Path, ...]
    out: Path
    preset: str = "default"
    epochs: int | None = None
    minutes: float | None = None
    batch_size: int | None = None  # by default, to suit the size of the corpus
    max_len: int = 48
    decay: float = 0.5
    patience: int = 2
    seed: int = 0
    language: Language | None = None
    encoding: str | None = None
    valid: Path | None = None
    init: str | None = None  # a trained model to start from

    @property
    def most_epochs(self) -> float:
        return self.epochs or (float("inf") if self.minutes else DEFAULT_EPOCHS)
