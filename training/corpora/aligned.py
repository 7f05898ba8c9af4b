"""`user.txt` and `system.txt`: each line of the second answers the same line of the first."""

from training.corpora.conversations import Corpus, from_pairs
from training.corpora.source import Source

ALIGNED_FILES = ("user.txt", "system.txt")


def read_aligned(user: Source, system: Source) -> Corpus:
    prompts, replies = _lines(user), _lines(system)
    if len(prompts) != len(replies):
        longer, shorter = (user, system) if len(prompts) > len(replies) else (system, user)
        fewer, more = sorted((len(prompts), len(replies)))
        raise longer.error(
            fewer + 1,
            f"this file has {more} lines, but {shorter.name} has {fewer}. "
            "Add or remove lines until each reply is on its prompt's line.",
        )
    return Corpus(from_pairs(zip(prompts, replies, strict=True)))


def _lines(source: Source) -> list[str]:
    """Blank lines keep their place, or the rest would shift. Only those at the end are dropped."""
    text = source.text.rstrip()
    return text.split("\n") if text else []
