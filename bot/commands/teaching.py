"""/teach: an answer for this server or chat, live from an admin and proposed by anyone else."""

import regex

from bot.commands.definition import Argument, command
from bot.commands.request import RefusedError, Request
from bot.storage import answers, entries
from bot.storage.answers import (
    ANSWER_CHARACTERS,
    MOST_WAITING,
    MOST_WAITING_A_PERSON,
    QUESTION_CHARACTERS,
    Lesson,
)
from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.wording import Text

FEATURE = "teaching"

LEARNT = Text(
    en="Got it. That's my answer here from now on (#{number}).",
    zh="记住了，以后在这里我就这样回答（#{number}）。",
    ja="覚えました。これからここではそう答えます（#{number}）。",
)
PROPOSED = Text(
    en="Thanks! I'll use that once an admin approves it with /review.",
    zh="谢谢！管理员用 /review 通过后，我就会这样回答。",
    ja="ありがとうございます！管理者が /review で承認したら、そう答えるようにします。",
)
TOO_LONG = Text(
    en="A question can have {question} characters at most, and an answer {answer}.",
    zh="问题最多 {question} 个字，答案最多 {answer} 个字。",
    ja="質問は {question} 文字、答えは {answer} 文字までです。",
)
TOO_MANY_WAITING = Text(
    en="Too many answers are already waiting for an admin's /review. Try again after that.",
    zh="等待管理员 /review 的答案太多了，请稍后再试。",
    ja="管理者の /review を待っている答えが多すぎます。しばらくしてからどうぞ。",
)
FULL = Text(
    en="I can't hold any more answers here. Remove some with /unteach.",
    zh="这里的答案已经满了，请先用 /unteach 删除一些。",
    ja="ここではこれ以上覚えられません。/unteach でいくつか削除してください。",
)

# Where the question ends, surest first: at a separator straight after its question mark; at the
# first that is not inside a sum such as 1+1=2; at any.
_SEPARATOR = r"=>|＝＞|[=＝|｜→\n]"
_ENDS = [
    regex.compile(each)
    for each in (
        rf"^[^?？/\n]*[?？] *\K(?:{_SEPARATOR})",
        rf"(?!(?<=[!-~])=[!-=?-~])(?:{_SEPARATOR})",
        _SEPARATOR,
    )
]


def _question_and_answer(text: str) -> list[str]:
    found = next(filter(None, (end.search(text) for end in _ENDS)), None)
    return [text[: found.start()].strip(), text[found.end() :].strip()] if found else [text]


@command(
    "teach",
    Text(en="Teach me an answer", zh="教我一个答案", ja="答えを教える"),
    Argument("question", Text(en="What people ask", zh="问题", ja="質問"), required=True),
    Argument("answer", Text(en="What I should say", zh="我该怎么回答", ja="答え"), required=True),
    feature=FEATURE,
    private=True,
    split=_question_and_answer,
    pattern="<question> = <answer>",
)
async def teach(request: Request, question: str, answer: str) -> None:
    author = request.event.author
    live = await request.is_from_admin()
    lesson = Lesson(question, answer, author, asker=author)
    await acknowledge(request, await request.database.run(keep, request, lesson, live), live)


def keep(tx: Transaction, request: Request, lesson: Lesson, live: bool) -> int:
    scope = Scope.community_of(request.event)
    entries.require_waiting(tx, request.entry)
    if len(lesson.question) > QUESTION_CHARACTERS or len(lesson.answer) > ANSWER_CHARACTERS:
        raise RefusedError(TOO_LONG, question=QUESTION_CHARACTERS, answer=ANSWER_CHARACTERS)
    number = answers.add(tx, scope, lesson, live=live)
    # Counted afterwards, since it may have replaced another. A refusal rolls it back.
    if live:
        check_room(tx, scope)
    elif (
        answers.count(tx, scope, live=False) > MOST_WAITING
        or answers.count(tx, scope, live=False, author=lesson.author) > MOST_WAITING_A_PERSON
    ):
        raise RefusedError(TOO_MANY_WAITING)
    return number


def check_room(tx: Transaction, scope: Scope) -> None:
    if answers.room(tx, scope) < 0:
        raise RefusedError(FULL)


async def acknowledge(request: Request, number: int, live: bool) -> None:
    request.services.answers.encoder.start()  # so that it is ready for the first paraphrase
    await request.say(LEARNT if live else PROPOSED, number=number)
