"""What admins do with taught answers: /review, /answers and /unteach."""

import regex

from bot.commands.definition import Argument, command
from bot.commands.request import RefusedError, Request
from bot.commands.teaching import check_room
from bot.messages import Button
from bot.storage import answers
from bot.storage.answers import Taught
from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.wording import Text
from nlp.taught.exact import normal_form

LISTED_AT_ONCE, LISTED_CHARACTERS = 12, 60

WAITING = Text(
    en="Waiting for review: {count}\n\n#{number}, from {author}\nQ: {question}\nA: {answer}",
    zh="待审核：{count} 条\n\n#{number}，来自 {author}\n问：{question}\n答：{answer}",
    ja="承認待ち：{count} 件\n\n#{number}（{author} さんから）\n質問：{question}\n答え：{answer}",
)
NONE_WAITING = Text(
    en="Nothing is waiting for review.", zh="没有待审核的答案。", ja="承認待ちの答えはありません。"
)
APPROVE = Text(en="Approve", zh="通过", ja="承認")
REJECT = Text(en="Reject", zh="拒绝", ja="却下")
APPROVED = Text(en="#{number} is live.", zh="#{number} 已生效。", ja="#{number} を承認しました。")
REMOVED = Text(en="#{number} is removed.", zh="#{number} 已删除。", ja="#{number} を削除しました。")
NOT_WAITING = Text(
    en="That one isn't waiting for review here.",
    zh="这里没有这条待审核的答案。",
    ja="その答えは、ここでは承認待ちではありません。",
)
NOT_FOUND = Text(
    en="I have no such answer here. /answers lists them, with their numbers.",
    zh="这里没有这条答案。/answers 可以列出全部答案和编号。",
    ja="ここにその答えはありません。/answers で番号つきの一覧を見られます。",
)
NONE_FOUND = Text(
    en="No answers found. /teach adds one.",
    zh="没有找到答案。可以用 /teach 添加。",
    ja="答えは見つかりませんでした。/teach で追加できます。",
)
NARROW = Text(
    en="There are more. Search for more words to see them.",
    zh="还有更多，请用更具体的词搜索。",
    ja="ほかにもあります。言葉を足して絞り込んでください。",
)
MORE = Text(en="More", zh="更多", ja="続き")


@command(
    "review",
    Text(en="Review members' answers", zh="审核成员教的答案", ja="メンバーの答えを審査する"),
    Argument(
        "verdict",
        Text(en="What to do", zh="如何处理", ja="どうするか"),
        choices=("approve", "reject"),
    ),
    Argument("number", Text(en="Which answer", zh="答案编号", ja="答えの番号")),
    private=True,
    admin=True,
)
async def review(request: Request, verdict: str | None = None, number: str = "") -> None:
    database, tongue, scope = request.database, request.tongue, Scope.community_of(request.event)
    lines, buttons = [], []
    if verdict:
        chosen = _number(number) or 0
        if not await database.run(_decide, scope, chosen, verdict == "approve"):
            lines.append(NOT_WAITING.to(tongue))
        else:
            lines.append((APPROVED if verdict == "approve" else REMOVED).to(tongue, number=chosen))
    if waiting := await database.run(answers.page, scope, live=False):
        first = waiting[0]
        shown = {"question": first.question, "answer": first.answer, "author": first.author}
        lines.append(WAITING.to(tongue, count=len(waiting), number=first.id, **shown))
        buttons = [
            Button(APPROVE.to(tongue), f"/review approve {first.id}"),
            Button(REJECT.to(tongue), f"/review reject {first.id}"),
        ]
    else:
        lines.append(NONE_WAITING.to(tongue))
    await request.say("\n".join(lines), *buttons)


@command(
    "answers",
    Text(
        en="List or search taught answers",
        zh="查看或搜索教过的答案",
        ja="教えた答えを一覧・検索する",
    ),
    Argument("search", Text(en="Words to look for", zh="要搜索的词", ja="検索する言葉")),
    private=True,
    admin=True,
)
async def list_answers(request: Request, search: str = "") -> None:
    """`#12` lists from that number on."""
    scope, start = Scope.community_of(request.event), _number(search) if "#" in search else None
    words = [] if start else [normal_form(word) for word in search.split()]
    after, found = (start or 1) - 1, list[Taught]()
    while len(found) <= LISTED_AT_ONCE and (
        page := await request.database.run(answers.page, scope, after=after)
    ):
        after = page[-1].id
        found += [each for each in page if _mentions(each, words)]
    lines = [
        f"#{each.id}  {_short(each.question)} = {_short(each.answer)}"
        for each in found[:LISTED_AT_ONCE]
    ]
    rest, buttons = found[LISTED_AT_ONCE:], []
    if rest and words:
        lines.append(NARROW.to(request.tongue))
    elif rest:
        buttons.append(Button(MORE.to(request.tongue), f"/answers #{rest[0].id}"))
    await request.say("\n".join(lines) or NONE_FOUND, *buttons)


@command(
    "unteach",
    Text(en="Remove a taught answer", zh="删除教过的答案", ja="教えた答えを削除する"),
    Argument(
        "question",
        Text(en="Its question, or its number", zh="问题或编号", ja="質問、または番号"),
        True,
    ),
    private=True,
    admin=True,
)
async def unteach(request: Request, question: str) -> None:
    removed = await request.database.run(_remove, Scope.community_of(request.event), question)
    if removed is None:
        raise RefusedError(NOT_FOUND)
    await request.say(
        f"{REMOVED.to(request.tongue, number=removed.id)}\n{_short(removed.question)}"
    )


def _decide(tx: Transaction, scope: Scope, number: int, approve: bool) -> bool:
    if not approve:
        return answers.remove(tx, scope, number, live=False) is not None
    approved = answers.approve(tx, scope, number)
    check_room(tx, scope)
    return approved


def _remove(tx: Transaction, scope: Scope, question: str) -> Taught | None:
    """`#42` is always a number. A bare 42 is a question, if that was taught."""
    number = _number(question)
    if not (number and question[0] in "#＃") and (found := answers.to_exactly(tx, scope, question)):
        number = found.id
    return answers.remove(tx, scope, number, live=True) if number else None


def _number(text: str) -> int | None:
    found = regex.fullmatch(r"[#＃]?(\d{1,9})", text)
    return int(found[1]) if found else None


def _mentions(taught: Taught, words: list[str]) -> bool:
    text = normal_form(f"{taught.question} {taught.answer}") if words else ""
    return all(word in text for word in words)


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LISTED_CHARACTERS else f"{line[: LISTED_CHARACTERS - 1]}…"
