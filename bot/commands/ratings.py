"""👍 and 👎 on the bot's replies, and the better answer that 👎 asks for."""

from dataclasses import replace

import regex

from bot.commands import teaching
from bot.commands.definition import USAGE, Argument, command
from bot.commands.request import RefusedError, Request
from bot.messages import ANYONE, Button, Event
from bot.storage import consent, votes
from bot.storage.answers import Lesson
from bot.storage.database import Transaction
from bot.wording import Text

THANKS = Text(en="Thanks for the rating!", zh="谢谢你的评价！", ja="評価ありがとうございます！")
GONE = Text(
    en="I can't find that reply of mine here. It may have expired.",
    zh="在这里找不到我的那条回答，可能已经过期了。",
    ja="その返事がここには見つかりません。保存期間が過ぎたのかもしれません。",
)
OFFER = Text(
    en="Sorry about that. You can teach me a better answer.",
    zh="抱歉，没答好。你可以教我一个更好的答案。",
    ja="ごめんなさい。より良い答えがあれば教えてください。",
)
BY_REPLY = Text(
    en="Write it in a reply to this message, or send:",
    zh="请把答案写在对这条消息的回复里，或者发送：",
    ja="その答えをこのメッセージへの返信に書くか、次のように送ってください。",
)
WHICH = Text(
    en="I can't tell which reply that is. Press 👎 under it first.",
    zh="我不确定是哪条回答。请先点它下面的 👎。",
    ja="どの返事か分かりません。先にその返事の 👎 を押してください。",
)
WRITE_ONE = Text(en="Write a better answer", zh="写一个更好的答案", ja="より良い答えを書く")

_NUMBERED = regex.compile(r"[#＃](\d{1,9})(?!\d)\s*(.*)", regex.DOTALL)
_OFFERED = regex.compile(r"\n/better (#\d+) …$")


def rating_buttons(request: Request, exchange: int) -> tuple[Button, ...]:
    event = request.event
    if not (event.addressed and event.can_press and request.profile.has("ratings")):
        return ()
    return (
        Button("👍", f"/rate up {exchange}", anyone=True),
        Button("👎", f"/rate down {exchange}", anyone=True),
    )


def as_correction(event: Event) -> Event:
    """A reply to the offer is the command that the offer ends with."""
    is_answer = event.is_talk or (event.command == "better" and not _NUMBERED.match(event.text))
    offered = _OFFERED.search(event.quoted or "") if is_answer else None
    return replace(event, command="better", text=f"{offered[1]} {event.text}") if offered else event


@command(
    "rate",
    Text(en="Rate my last reply", zh="评价我的上一条回答", ja="直前の返事を評価する"),
    Argument("vote", Text(en="Good or bad", zh="好或不好", ja="良い・悪い"), True, ("up", "down")),
    Argument("reply", Text(en="Which reply", zh="哪条回答", ja="どの返事か")),
    feature="ratings",
    private=True,
    fleeting=True,
    pattern="<up|down>",
    listed=lambda config, platform: platform == "terminal",  # the others have buttons
)
async def rate(request: Request, vote: str, reply: str = "") -> None:
    event, database = request.event, request.database
    # A number is taken from a button alone: whoever pressed it could see what it is under.
    if event.button_owner == ANYONE and regex.fullmatch(r"[1-9]\d{0,8}", reply):
        exchange: int | None = int(reply)
    else:
        exchange = await database.run(votes.last_reply_to, event)
    news = exchange and await database.run(votes.cast, event, exchange, up=vote == "up")
    if news is None:
        raise RefusedError(GONE)
    if vote == "up" or not news or not request.profile.has(teaching.FEATURE):
        await request.say(THANKS)
        return
    request.fleeting, tongue, stub = False, request.tongue, f"/better #{exchange}"
    if request.adapter.dialect.whispers and event.button_owner:
        await request.say(OFFER, Button(WRITE_ONE.to(tongue), stub))
    else:
        how = f" {BY_REPLY.to(tongue)}" if event.can_press else ""
        await request.say(f"{OFFER.to(tongue)}{how}\n{stub} …")


@command(
    "better",
    Text(en="Correct my last reply", zh="纠正我的上一条回答", ja="直前の返事を直す"),
    Argument(
        "answer", Text(en="What I should have said", zh="更好的答案", ja="より良い答え"), True
    ),
    feature=teaching.FEATURE,
    private=True,
    form=WRITE_ONE,
)
async def better(request: Request, answer: str) -> None:
    numbered = _NUMBERED.fullmatch(answer)
    exchange, answer = (int(numbered[1]), numbered[2]) if numbered else (None, answer)
    if not answer.strip("… "):
        raise RefusedError(USAGE, usage=better.usage(in_server=False))
    live = await request.is_from_admin()
    number = await request.database.run(_correct, request, exchange, answer, live)
    await teaching.acknowledge(request, number, live)


def _correct(
    tx: Transaction, request: Request, exchange: int | None, answer: str, live: bool
) -> int:
    event = request.event
    if exchange is None and event.quoted:
        if (exchange := votes.quoted(tx, event)) is None:
            raise RefusedError(WHICH)
        votes.cast(tx, event, exchange, up=False)
    if (asked := votes.to_correct(tx, event, exchange)) is None:
        raise RefusedError(GONE)
    votes.cast(tx, event, asked.exchange, up=False)
    trainable = consent.covers(tx, request.services.config, request.entry)
    lesson = Lesson(asked.prompt, answer, event.author, asked.author, asked.exchange, trainable)
    return teaching.keep(tx, request, lesson, live)
