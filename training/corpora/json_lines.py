"""JSON Lines: a conversation of `messages` on each line, or a pair as in our own export."""

import json
from collections.abc import Iterable
from itertools import cycle, groupby
from operator import itemgetter
from pathlib import Path

from training.corpora.conversations import Conversation, Corpus, from_turns
from training.corpora.source import Source


def read_json_lines(source: Source) -> Corpus:
    conversations: list[Conversation] = []
    for _, line in source.lines():
        messages = [m for m in json.loads(line)["messages"] if m["role"] != "system"]
        conversations += from_turns(
            "\n".join(m["content"] for m in run) for _, run in groupby(messages, itemgetter("role"))
        )
    return Corpus(conversations)


def write_corpus(path: Path, conversations: Iterable[Conversation]) -> None:
    """Write JSON Lines `messages`, the user speaking first."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for conversation in conversations:
            turns = zip(cycle(("user", "assistant")), conversation, strict=False)
            messages = [{"role": role, "content": content} for role, content in turns]
            file.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
