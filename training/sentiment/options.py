"""What the operator chooses about a training run."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    """What the operator says of a file, where it cannot be told."""

    text_column: str | None = None
    label_column: str | None = None
    labels: str | None = None  # `sad,glad` for 0 and 1, or `1=sad,5=glad`
    encoding: str | None = None


@dataclass(frozen=True)
class Options:
    data: tuple[Path, ...]
    out: Path
    layout: Layout = field(default_factory=Layout)
    arch: str = "textcnn"
    encoder: bool = False
    epochs: int = 5
    encoder_epochs: int = 2
    patience: int = 2
    min_count: int = 2
    user_dict: Path | None = None
    emoticons: bool = True
    balance: bool = False
    seed: int = 0
