"""The word-vector commands that answer in text."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from bot.commands.asking_vectors import FEATURE, ask, complete_list, complete_word, word_list
from bot.commands.definition import Argument, command
from bot.commands.request import Request
from bot.wording import LANGUAGE_NAMES, Text, Tongue
from nlp.errors import OshaberiError
from nlp.text.language import is_traditional
from nlp.vectors.wordlists import split_analogy, split_words

if TYPE_CHECKING:
    from nlp.vectors.space import Neighbour

NEIGHBOURS, FOREIGN_NEIGHBOURS, ANALOGY_ANSWERS = 10, 5, 5
OPENING_SECONDS = 2

WORDS = Argument(
    "words",
    Text(
        en="3 to 200 words, or a preset such as countries",
        zh="3 到 200 个词，或 countries 等预设",
        ja="3〜200 個の単語、または countries などのプリセット",
    ),
    required=True,
    complete=complete_list,
)
CLOSEST = Text(en="Closest to “{word}”:", zh="与“{word}”最接近的词：", ja="「{word}」に近い単語：")
ALIKE = Text(
    en="“{a}” and “{b}”: {score:.2f} (1 is the same, 0 is unrelated)",
    zh="“{a}”和“{b}”的相似度：{score:.2f}（1 表示相同，0 表示无关）",
    ja="「{a}」と「{b}」の類似度：{score:.2f}（1 は同じ、0 は無関係）",
)
IS_TO = Text(
    en="{a} is to {b} as {c} is to {answer}",
    zh="{a}之于{b}，正如{c}之于{answer}",
    ja="「{a}」にとっての「{b}」は、「{c}」にとっての「{answer}」",
)
NUMBERS = Text(
    en="“{word}” in {count} numbers:",
    zh="“{word}”的 {count} 维向量：",
    ja="「{word}」の {count} 次元ベクトル：",
)
ODD_ONE = Text(
    en="The odd one out is “{word}”.",
    zh="最不合群的是“{word}”。",
    ja="仲間はずれは「{word}」です。",
)


def _word(name: str) -> Argument:
    described = Text(en="A word or phrase", zh="一个词或短语", ja="単語またはフレーズ")
    return Argument(name, described, required=True, complete=complete_word)


def _one_word(text: str) -> list[str]:
    return [" ".join(split_words(text))]


@command(
    "similar",
    Text(en="Find words close in meaning", zh="查找意思相近的词", ja="意味の近い単語を探す"),
    _word("word"),
    feature=FEATURE,
    split=_one_word,
)
async def similar(request: Request, word: str) -> None:
    vectors = request.services.vectors
    own, found = await ask(
        request, [word], lambda space: (space.vector(word), space.similar(word, NEIGHBOURS))
    )
    lines = [CLOSEST.to(request.tongue, word=word), *_listed(request, word, found)]
    for language in vectors.sharing_space_with(request.language_of(word)):
        with suppress(TimeoutError, OshaberiError):  # one that must be built is there next time
            other = await vectors.spaces[language].result(OPENING_SECONDS)
            near = await vectors.compute(partial(other.near, own, FOREIGN_NEIGHBOURS))
            script = Tongue(language, language == "zh" and request.tongue.traditional)
            words = script.write(", ".join(each.word for each in near))
            lines.append(f"{LANGUAGE_NAMES[script.tag]}: {words}")
    await request.say("\n".join(lines))


@command(
    "similarity",
    Text(
        en="Measure how alike two words are", zh="计算两个词的相似度", ja="二つの単語の類似度を測る"
    ),
    _word("a"),
    _word("b"),
    feature=FEATURE,
    split=split_words,
)
async def similarity(request: Request, a: str, b: str) -> None:
    score = await ask(request, [a, b], lambda space: space.similarity(a, b))
    await request.say(ALIKE, a=a, b=b, score=score)


@command(
    "analogy",
    Text(
        en="a is to b as c is to…?",
        zh="a 之于 b，正如 c 之于……？",
        ja="a にとっての b は、c にとっての何？",
    ),
    _word("a"),
    _word("b"),
    _word("c"),
    feature=FEATURE,
    split=split_analogy,
)
async def analogy(request: Request, a: str, b: str, c: str) -> None:
    answers = await ask(request, [a, b, c], lambda space: space.analogy(a, b, c, ANALOGY_ANSWERS))
    best = _script_of(request, a + b + c).write(answers[0].word) if answers else "?"
    heading = IS_TO.to(request.tongue, a=a, b=b, c=c, answer=best)
    await request.say("\n".join([heading, *_listed(request, a + b + c, answers)]))


@command(
    "vector",
    Text(en="Show a word's numbers", zh="显示一个词的向量", ja="単語のベクトルを表示する"),
    _word("word"),
    feature=FEATURE,
    split=_one_word,
)
async def vector(request: Request, word: str) -> None:
    numbers = await ask(request, [word], lambda space: space.vector(word))
    heading = NUMBERS.to(request.tongue, word=word, count=len(numbers))
    await request.say(f"{heading}\n[{', '.join(f'{number:.3g}' for number in numbers)}]")


@command(
    "odd",
    Text(en="Find the odd one out", zh="找出最不合群的词", ja="仲間はずれを見つける"),
    WORDS,
    feature=FEATURE,
)
async def odd(request: Request, words: str) -> None:
    listed = word_list(request, words)
    await request.say(ODD_ONE, word=await ask(request, listed, lambda space: space.odd(listed)))


def _listed(request: Request, asked: str, neighbours: Iterable["Neighbour"]) -> list[str]:
    script = _script_of(request, asked)
    return [f"{each.score:.2f}  {script.write(each.word)}" for each in neighbours]


def _script_of(request: Request, asked: str) -> Tongue:
    language = request.language_of(asked)
    return Tongue(language, language == "zh" and bool(is_traditional(asked)))
