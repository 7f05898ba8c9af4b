"""What the labels in a file stand for."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

from nlp.errors import OshaberiError
from nlp.sentiment import NEGATIVE, NEUTRAL, POSITIVE

_SYNONYMS = {
    NEGATIVE: "neg 负面 負面 消极 消極 负向 ネガティブ",
    NEUTRAL: "neu 中性 中立 ニュートラル",
    POSITIVE: "pos 正面 积极 積極 正向 ポジティブ",
}
_USUAL = {word: label for label, words in _SYNONYMS.items() for word in words.split()}


def tidy(label: str) -> str:
    """One spelling, whatever a spreadsheet or a typist did to it."""
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    label = label.lstrip("'").rstrip(".。") or label
    with suppress(ValueError):
        if (number := float(label.replace(",", "."))).is_integer():
            return str(int(number))
    return _USUAL.get(label, label)


def name_labels(found: Collection[str], given: str | None) -> dict[str, str]:
    """The name of each tidy label that is not its own name. `given` is the `--labels` option."""
    numbers = {label for label in found if re.fullmatch(r"-?\d+", label)}
    if given is None:
        return {"0": NEGATIVE, "1": POSITIVE} if numbers and numbers <= {"0", "1"} else {}
    names = {}
    for number, item in enumerate(unicodedata.normalize("NFKC", given).split(",")):
        label, _, name = item.rpartition("=")
        names[tidy(label) or str(number)] = tidy(name)
    if not all(names.values()):
        raise OshaberiError(f"--labels {given} has an empty name. Write it as `sad,glad`.")
    if unnamed := sorted(numbers - {*names, *names.values()}):
        raise OshaberiError(
            f"--labels has no name for {unnamed[0]}. "
            "List the names from 0 up, as in `sad,glad`, or pair them, as in `1=sad,5=glad`."
        )
    return names
