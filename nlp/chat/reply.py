"""From a model's raw tokens to a reply fit for a chat.

A reply is released a sentence at a time, because a sentence is the least that can be judged: it
must be whole, new, and more than the user's own words coming back.
"""

from collections.abc import Generator, Iterator

import regex

from nlp.chat.model import ChatModel, Decoding, Prompt

ATTEMPTS = 3
# Past this share of its tokens, a reply stops at the next sentence end: another would not fit.
LAST_SENTENCE_FROM = 0.6

_THOUGHT = regex.compile(r"<think>.*?(</think>|$)|</think>", regex.DOTALL)
_SENTENCE_END = regex.compile(
    r"""
    (?<! (^|\n)\ *\d+ | \b(Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e|[A-Z]) ) [.!?…]+ ["'”’)*]* (?=\s)
    | ( [。！？]++ | (?<=[^\x00-\x7f]) [!?]++ ) [」』”）]*+ (?=.) (?<![」』](?=[とっ]))
    | [^\s:：,] (?=\n)
    """,
    regex.VERBOSE | regex.DOTALL,
)
_LOOP = regex.compile(
    r"""
    (?P<unit> \p{L} [^.!?。！？\n]{11,80}? ) [ ,，、]* (?P=unit)      # a clause, twice running
    | (?P<unit> (?!哈) [^\W\x00-\x7f]{6} ) [^。！？\n]{0,40} (?P=unit)  # six characters, twice
    | (?!ha|ah|哈) (?P<unit> \p{L} .{1,11}? ) (?: [ ,，、]* (?P=unit) ){2}   # a word, thrice
    """,
    regex.VERBOSE,
)
_SHORTEST_ECHO_BYTES = 30  # less of the message than this may be given back: a greeting, a name


def reply(model: ChatModel, prompt: Prompt, decoding: Decoding) -> str:
    """The whole reply; empty if the model has nothing fit to say."""
    return "".join(pieces(model, prompt, decoding))


def pieces(model: ChatModel, prompt: Prompt, decoding: Decoding) -> Generator[str, None, None]:
    """Something after every token, if only an empty string; together they are the reply."""
    limit = min(decoding.max_tokens, model.longest_reply)
    echoes = []
    for attempt in range(ATTEMPTS):
        sentences = _sentences(model.generate(prompt, decoding, attempt), limit)
        if (held := (yield from _vetted(sentences, prompt.text))) is None:
            return
        echoes.append(held)
    # With nothing better, "Bye!" may answer "bye".
    yield next((held for held in echoes if _is_short(held)), "")


def _vetted(sentences: Iterator[str], asked: str) -> Generator[str, None, str | None]:
    """Stop before a repetition, and hold back an echo. Returns what is held, if nothing got out."""
    said, released, echo = "", 0, _key(asked)
    for sentence in sentences:
        if sentence and _loops(said + sentence):
            break
        said = (said + sentence).lstrip()
        if not sentence or (echo and not released and _key(said) in echo):
            yield ""
        else:
            yield said[released:]
            released = len(said)
    if released:
        return None
    if _is_short(said) and _key(said) != echo:
        yield said
        return None
    return said


def _loops(text: str) -> bool:
    """Whether text repeats itself: a sentence twice, or a phrase over and over."""
    sentences = [key for key in map(_key, _split(f"{text} ")) if key]
    return len(set(sentences)) < len(sentences) or bool(_LOOP.search(text.casefold()))


def _is_short(echo: str) -> bool:
    return 0 < len(_key(echo).encode()) < _SHORTEST_ECHO_BYTES


def _sentences(drafts: Iterator[str | None], limit: int) -> Iterator[str]:
    """Each sentence once it is complete, and an empty string for every other token."""
    given, count, rest = 0, 0, ""
    for draft in drafts:
        if draft is None:
            yield ""
            continue
        count += 1
        text = _THOUGHT.sub("", draft).replace("\ufffd", "")
        *complete, rest = _split(text[given:])
        given += sum(map(len, complete))
        yield from complete or [""]
        if complete and count >= limit * LAST_SENTENCE_FROM:
            return
        if count >= limit:
            if len(_split(f"{rest} ")) == 1:  # cut short: of use only if it is all that there is
                rest = "" if given else _trail_off(rest)
            break
    yield rest.rstrip()


def _split(text: str) -> list[str]:
    """The complete sentences, and last whatever follows them."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]


def _trail_off(text: str) -> str:
    whole_words = regex.sub(r"(?<=\S)\s+[\w']*$", "", text.strip()).rstrip(",;:、，")
    return f"{whole_words}…" if whole_words else ""


def _key(text: str) -> str:
    return "".join(regex.findall(r"[\w\p{Extended_Pictographic}]", text.casefold()))
