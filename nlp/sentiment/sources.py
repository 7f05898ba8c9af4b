"""From a model's name, `builtin` or a folder, to a classifier.

Importing torch takes seconds, so it waits until a model is loaded.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from nlp.chat.sources import BUILTIN
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from nlp.encoder import Encoder
    from nlp.sentiment.classifier import Classifier


def locate(name: str) -> Path:
    return Path(__file__).parent / BUILTIN if name == BUILTIN else Path(name).expanduser()


def load(name: str, encoder: Callable[[], "Encoder"], device: str) -> "Classifier":
    """`encoder` is called only if the model was trained with one, and must be on `device`."""
    if not (folder := locate(name)).is_dir():
        raise OshaberiError(
            f"There is no sentiment model at {name}. "
            f"Give {BUILTIN}, or a folder from `oshaberi train sentiment`."
        )

    from nlp.device import pick_device
    from nlp.sentiment.classifier import Classifier
    from nlp.sentiment.model import Model

    return Classifier(Model.load(folder, encoder, pick_device(device)))
