"""Which turns of a conversation a model is shown, and as what messages."""

import hashlib
from collections.abc import Callable, Sequence

import regex

from nlp.chat.model import Prompt, Turn
from nlp.chat.persona import persona_for

# Fewer than the bot passes, so that a history that has begun to slide counts as too long.
MOST_TURNS = 19
ROLES = "user", "assistant"


def recent_turns(history: Sequence[Turn], room: int, size: Callable[[str], int]) -> Sequence[Turn]:
    """The newest turns that fit in `room`, with older ones dropped several at a time.

    Dropping one for each new message would change the start every time, and no cache of it could be
    used. So the start is the turn with the lowest checksum in the older half of those that fit.
    That turn stays the lowest for several messages, however the window slides.
    """
    count = 0
    for turn in reversed(history[-MOST_TURNS:]):
        room -= sum(map(size, turn))
        if room < 0:
            break
        count += 1
    fitting = history[len(history) - count :]
    if count in {0, len(history)}:
        return fitting
    checksums = [
        hashlib.sha256(repr(turn).encode()).digest() for turn in fitting[: (count + 1) // 2]
    ]
    return fitting[checksums.index(min(checksums)) :]


def with_persona(prompt: Prompt, turns: Sequence[Turn], asked: str) -> tuple[str, list[str]]:
    """The instructions, and what the person and the bot say by turns."""
    persona = persona_for(prompt.language, prompt.persona)
    return persona.instructions, [*(t for turn in (*persona.examples, *turns) for t in turn), asked]


def messages(
    instructions: str | None, texts: Sequence[str], control: regex.Pattern[str]
) -> list[dict[str, str]]:
    roles = [(ROLES[n % 2], text) for n, text in enumerate(texts)]
    return [
        {"role": role, "content": defused(text, control)}
        for role, text in ([("system", instructions), *roles] if instructions else roles)
    ]


def defused(text: str, control: regex.Pattern[str]) -> str:
    """A space after its first character, which `control` matches, makes a token ordinary text."""
    return control.sub(r"\g<0> ", text)
