"""The model-written everyday conversations that ship with the package."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Literal

from nlp.chat.model import Turn
from nlp.text.language import Language
from training.retrain.examples import Example, normalised


def everyday(
    use: Literal["anchors", "reserve", "general"],
    language: Language,
    examples: Iterable[Example] = (),
) -> list[Turn]:
    """Tuning has the anchors and the reserve. The general set is the verdict's alone.

    Prompts that `examples` answer are left out: there, the model is meant to change.
    """
    file = files("training.retrain").joinpath("conversations", f"{language}-{use}.txt")
    answered = {normalised(example.prompt) for example in examples}
    turns = parse_turns(file.read_text(encoding="utf-8"))
    return [turn for turn in turns if normalised(turn.prompt) not in answered]


def parse_turns(text: str) -> list[Turn]:
    """Lines of `prompt | reply`, and comments."""
    return [Turn(*line.split(" | ")) for line in text.splitlines() if not line.startswith("#")]
