"""JSON Lines: a conversation of `messages` on each line, or a pair as in our own export."""

import json
from collections.abc import Iterable
from itertools import cycle, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from nlp.errors import OshaberiError
from training.corpora.conversations import Conversation, Corpus, Pair, from_pairs, from_turns
from training.corpora.records import EXPORT_FIELDS, TRAINABLE, is_trainable, pair_fields
from training.corpora.source import Source

_EXAMPLE = '{"messages": [{"role": "user", "content": "Hi"}, ...]}'
_NOT_SPEAKERS = ("system", "developer", "tool", "function")


def read_json_lines(source: Source) -> Corpus:
    conversations: list[Conversation] = []
    pairs: list[Pair] = []
    untrainable, exported = 0, False
    for number, line in source.lines():
        try:
            # Files that were joined with `cat` have a byte-order mark where each of them began.
            record = json.loads(line.removeprefix("\ufeff"))
            exported |= EXPORT_FIELDS.issubset(record)
            if not is_trainable(record.get(TRAINABLE, True), source, number):
                untrainable += 1
            elif "messages" in record:
                conversations += from_turns(_turns(record["messages"]))
            else:
                pairs.append(_pair(record))
        except json.JSONDecodeError as error:
            raise source.error(
                number, f"broken JSON at column {error.colno}. Put one whole object on each line."
            ) from error
        except (AttributeError, KeyError, TypeError) as error:
            raise source.error(number, f"not a conversation. Write it as {_EXAMPLE}.") from error
    return Corpus(conversations + from_pairs(pairs), untrainable, exported)


def write_corpus(path: Path, conversations: Iterable[Conversation]) -> None:
    """Write JSON Lines `messages`, the user speaking first."""
    try:
        with path.open("w", encoding="utf-8", newline="\n") as file:
            for conversation in conversations:
                turns = zip(cycle(("user", "assistant")), conversation, strict=False)
                messages = [{"role": role, "content": content} for role, content in turns]
                file.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
    except OSError as error:
        raise OshaberiError(f"Cannot write {path}: {error.strerror}. Check the folder.") from error


def _turns(messages: list[dict[str, Any]]) -> list[str]:
    spoken = [
        (role, _text(message["content"]))
        for message in messages
        if (role := message["role"].strip().lower()) not in _NOT_SPEAKERS
    ]
    runs = groupby(spoken, key=itemgetter(0))
    return ["\n".join(text for _, text in run if text) for _, run in runs]


def _pair(record: dict[str, Any]) -> Pair:
    prompt, reply = pair_fields(record) or ("prompt", "reply")
    return _text(record[prompt]), _text(record[reply])


def _text(content: Any) -> str:
    """A message's text, which chat APIs also write as null or as a list of typed parts."""
    if isinstance(content, list):
        content = "\n".join(part.get("text", "") for part in content)
    elif content is None:
        return ""
    elif isinstance(content, int | float):
        return json.dumps(content)
    # Half an emoji, left by a program that cut a message short, could not be written or tokenised.
    return str(content.encode(errors="ignore"), "utf-8").strip()
