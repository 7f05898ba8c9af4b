"""The folder that a training run writes."""

from pathlib import Path

from nlp.errors import OshaberiError

HELD_OUT, CURVE = "held-out.jsonl", "loss.png"


def refuse_if_used(out: Path) -> None:
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise OshaberiError(
            f"{out} is not empty, and training will not overwrite it. Choose another --out."
        )
