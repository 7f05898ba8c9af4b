"""`user.txt` and `system.txt`: each line of the second answers the same line of the first."""

from training.corpora.conversations import Corpus, from_pairs
from training.corpora.source import Source

ALIGNED_FILES = ("user.txt", "system.txt")


def read_aligned(user: Source, system: Source) -> Corpus:
    # Blank lines keep their place until the files are paired, or the rest would shift.
    prompts, replies = (source.text.rstrip().split("\n") for source in (user, system))
    if len(prompts) != len(replies):
        longer, shorter = (user, system) if len(prompts) > len(replies) else (system, user)
        fewer, more = sorted((len(prompts), len(replies)))
        raise longer.error(
            fewer + 1,
            f"this file has {more} lines, but {shorter.name} has {fewer}. "
            "Add or remove lines until each reply is on its prompt's line.",
        )
    return Corpus(from_pairs(zip(prompts, replies, strict=True)))
