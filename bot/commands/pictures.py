"""The word-vector commands that answer with a picture."""

from typing import TYPE_CHECKING

import regex

from bot.commands.asking_vectors import FEATURE, ask, word_list
from bot.commands.definition import Argument, command
from bot.commands.request import RefusedError, Request
from bot.commands.words import WORDS
from bot.messages import File, Picture, Reply
from bot.wording import Text
from nlp.vectors.wordlists import DEFAULT_GROUPS, MOST_WORDS

if TYPE_CHECKING:
    from nlp.vectors.space import Space

TALLEST_PHOTO_WORDS = 80  # Telegram shrinks a taller photo until it cannot be read

GROUPS = Argument(
    "k",
    Text(en="How many groups (5)", zh="分成几组（默认 5）", ja="グループの数（既定は 5）"),
    whole_number=True,
)
BAD_GROUPS = Text(
    en="k can be a whole number from 1 to {most}.",
    zh="k 必须是 1 到 {most} 的整数。",
    ja="k は 1〜{most} の整数で指定してください。",
)

_NAMED_K = regex.compile(r"(?<!\w)[kｋ]\s*[=＝]\s*([^\s,，、;；]+)")
_LONE_NUMBER = regex.compile(r"^(\d+)(?=\s)|(?<=\s)(\d+)$")


def _words_and_k(text: str) -> list[str]:
    """`k=3` anywhere, or the only number in a list with no commas, at either end of it."""
    found = _NAMED_K.search(text)
    if not found and len(regex.findall(r"\d+|[,，、;；]", text)) == 1:
        found = _LONE_NUMBER.search(text)
    if not found:
        return [text]
    return [f"{text[: found.start()]} {text[found.end() :]}".strip(), found[found.lastindex or 1]]


@command(
    "cluster",
    Text(en="Sort words into groups", zh="把词分成几组", ja="単語をグループに分ける"),
    WORDS,
    GROUPS,
    feature=FEATURE,
    split=_words_and_k,
)
async def cluster(request: Request, words: str, k: str | None = None) -> None:
    listed, count = word_list(request, words), _groups(k)

    def draw(space: "Space") -> Reply:
        from nlp.vectors import grouping, pictures

        groups = grouping.cluster(listed, space.for_grouping(listed), count)
        text = "\n".join(f"{n}: {', '.join(group)}" for n, group in enumerate(groups, 1))
        picture = pictures.cluster_picture(groups, spelt=request.services.gate.fit)
        return Reply(text, Picture("clusters.png", picture))

    await request.send(await ask(request, listed, draw))


@command(
    "tree",
    Text(en="Draw a family tree of words", zh="画出词的树状图", ja="単語の樹形図を描く"),
    WORDS,
    feature=FEATURE,
)
async def tree(request: Request, words: str) -> None:
    listed = word_list(request, words)

    def draw(space: "Space") -> File:
        from nlp.vectors.pictures import tree_picture

        kind = Picture if len(listed) <= TALLEST_PHOTO_WORDS else File
        vectors = space.for_grouping(listed)
        return kind("tree.png", tree_picture(listed, vectors, spelt=request.services.gate.fit))

    await request.send(Reply(attachment=await ask(request, listed, draw)))


@command(
    "map",
    Text(en="Draw a map of words", zh="画出词的分布图", ja="単語の地図を描く"),
    WORDS,
    GROUPS,
    feature=FEATURE,
    split=_words_and_k,
)
async def map_(request: Request, words: str, k: str | None = None) -> None:
    listed, count = word_list(request, words), _groups(k)

    def draw(space: "Space") -> Picture:
        from nlp.vectors.pictures import map_picture

        vectors, spelt = space.for_grouping(listed), request.services.gate.fit
        return Picture("map.png", map_picture(listed, vectors, count, spelt=spelt))

    await request.send(Reply(attachment=await ask(request, listed, draw)))


def _groups(k: str | None) -> int:
    if k is None:
        return DEFAULT_GROUPS
    if not (k.isdecimal() and len(k) < 9 and 1 <= int(k) <= MOST_WORDS):
        raise RefusedError(BAD_GROUPS, most=MOST_WORDS)
    return int(k)
