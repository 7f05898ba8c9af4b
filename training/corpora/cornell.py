"""The Cornell Movie-Dialogs Corpus: utterances by id, and conversations as lists of ids."""

import re
from collections.abc import Iterator

from training.corpora.conversations import Conversation, Corpus
from training.corpora.source import Source

CORNELL_FILES = ("movie_lines.txt", "movie_conversations.txt")

# Without its spaces, because editors trim the last one from a line whose utterance is empty.
_SEPARATOR = "+++$+++"
_EMPHASIS = re.compile(r"</?[uib]>", re.IGNORECASE)
_ID_LIST = re.compile(r"\[.*\]")
_ID = re.compile(r"\w+")


def read_cornell(lines: Source, conversations: Source) -> Corpus:
    """Empty utterances stay, so that the count of pairs is the corpus's published one."""
    utterances = {
        fields[0]: _EMPHASIS.sub("", fields[-1]).strip() for _, fields in _rows(lines, width=5)
    }
    found: list[Conversation] = []
    for number, (*_, ids) in _rows(conversations, width=4):
        if not _ID_LIST.fullmatch(ids):
            raise conversations.error(number, "the list of lines is broken. Mend or remove it.")
        try:
            turns = tuple(utterances[line_id] for line_id in _ID.findall(ids))
        except KeyError as error:
            raise conversations.error(
                number, f"{error} is not in {lines.name}. Take both files from the same download."
            ) from error
        if len(turns) > 1:
            found.append(turns)
    return Corpus(found)


def _rows(source: Source, width: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in source.lines():
        fields = [field.strip() for field in line.split(_SEPARATOR, width - 1)]
        if len(fields) != width:
            raise source.error(
                number, f"expected {width} fields separated by {_SEPARATOR}. Mend or remove it."
            )
        yield number, fields
