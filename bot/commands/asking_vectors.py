"""What the word-vector commands share: reading words, finding their vectors, and the limits."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from bot.commands.request import RefusedError, Request, Services
from bot.wording import Text
from nlp.text.language import Language, detect, detect_list
from nlp.vectors.wordlists import (
    FEWEST_WORDS,
    LONGEST_WORD,
    MOST_WORDS,
    PRESET_NAMES,
    listed_words,
    split_words,
)

if TYPE_CHECKING:
    from nlp.vectors.space import Space

T = TypeVar("T")

FEATURE = "vectors"

PREPARING = Text(
    en="I'm preparing the word vectors, which happens only once. Your answer will follow.",
    zh="正在准备词向量，只需准备这一次。稍后就给你答案。",
    ja="単語ベクトルを準備しています（初回のみ）。できたらお答えします。",
)
UNAVAILABLE = Text(
    en="The word vectors aren't available right now. The operator's log says why.",
    zh="词向量暂时无法使用，运营者可以在日志里查看原因。",
    ja="単語ベクトルは今は使えません。原因は運営者のログに記録されています。",
)
UNKNOWN = Text(en="I don't know “{word}”.", zh="我不认识“{word}”。", ja="「{word}」は知りません。")
DID_YOU_MEAN = Text(
    en="I don't know “{word}”. Did you mean: {words}?",
    zh="我不认识“{word}”。你是不是想找：{words}？",
    ja="「{word}」は知りません。もしかして：{words}？",
)
HOW_MANY = Text(
    en="Give {fewest} to {most} different words, or one of these: {presets}",
    zh="请给出 {fewest} 到 {most} 个不同的词，或以下任意一项：{presets}",
    ja="異なる単語を {fewest}〜{most} 個か、次のどれかを指定してください：{presets}",
)
TOO_LONG = Text(
    en="A word or phrase can have {limit} characters at most.",
    zh="一个词或短语最多 {limit} 个字。",
    ja="単語やフレーズは {limit} 文字までです。",
)


async def ask(request: Request, words: Sequence[str], question: Callable[["Space"], T]) -> T:
    """Put a question, off the event loop, to the vectors of the language that `words` are in."""
    if max(map(len, words)) > LONGEST_WORD:
        raise RefusedError(TOO_LONG, limit=LONGEST_WORD)
    vectors = request.services.vectors
    loading = vectors.spaces[detect_list(words, request.likely_languages)]
    async with request.typing():
        space = await request.wait_for(loading, PREPARING, UNAVAILABLE)

        from nlp.vectors.space import UnknownWordError  # it needs torch, which is loaded by now

        try:
            return await vectors.compute(lambda: question(space))
        except UnknownWordError as error:
            text = DID_YOU_MEAN if error.suggestions else UNKNOWN
            raise RefusedError(text, word=error.word, words=", ".join(error.suggestions)) from error


def word_list(request: Request, typed: str) -> list[str]:
    # The presets are listed by their English names, so such a name says nothing of the language.
    language: Language = request.tongue.language if typed.isascii() else request.language_of(typed)
    if (words := listed_words(typed, language)) is None:
        presets = ", ".join(PRESET_NAMES)
        raise RefusedError(HOW_MANY, fewest=FEWEST_WORDS, most=MOST_WORDS, presets=presets)
    return words


async def complete_word(services: Services, typed: str, language: Language) -> list[str]:
    """Nothing until the vectors are open: nobody can wait for a suggestion."""
    loading = services.vectors.spaces[detect(typed, [language]) if not typed.isascii() else "en"]
    loading.start()
    return space.complete(typed) if typed and (space := loading.ready) else []


async def complete_list(services: Services, typed: str, language: Language) -> list[str]:
    """The presets that begin so, and then the list with its last word completed."""
    last = "".join(split_words(typed)[-1:])
    words = await complete_word(services, last, language) if typed.endswith(last) else []
    presets = [name for name in PRESET_NAMES if name.startswith(typed.lower())]
    return list(dict.fromkeys([*presets, *(typed.removesuffix(last) + word for word in words)]))
