"""Which taught question, if any, a message asks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nlp.taught.questions import Questions, embed

__all__ = ["Questions", "embed"]


def __getattr__(name: str) -> Any:
    """Imported on demand, so that `nlp.taught.exact` can be had without torch."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("nlp.taught.questions"), name)
