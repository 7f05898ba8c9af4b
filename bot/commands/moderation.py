"""/pause, /block and /unblock. Each acts at once, on work that is queued too."""

import regex

from bot.commands.definition import Argument, command, keyword
from bot.commands.request import RefusedError, Request
from bot.commands.settings import SCOPE, chosen_scope
from bot.messages import PERSON_ID, Platform
from bot.moderation import drop_barred
from bot.storage import rules
from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.storage.rules import Kind
from bot.storage.schema import DAY
from bot.wording import Text

LONGEST_PAUSE_DAYS = 365
_UNITS = {
    1: "s sec secs second seconds 秒",
    60: "m min mins minute minutes 分 分钟 分鐘 分間",
    3600: "h hr hrs hour hours 小时 小時 時間",
    DAY: "d day days 天 日 日間",
    7 * DAY: "w week weeks 周 週 週間",
}
_SECONDS = {word: seconds for seconds, words in _UNITS.items() for word in words.split()}
_SPAN = regex.compile(r"(?:(\d{1,7}(?:\.\d{1,3})?) *(\L<units>) *)+", units=_SECONDS)

PAUSED = Text(
    en="I'll be quiet here for {time}. An admin can end that with /pause off.",
    zh="我会在这里安静 {time}。管理员可以用 /pause off 提前恢复。",
    ja="ここでは {time} お休みします。管理者は /pause off で再開できます。",
)
RESUMED = Text(en="I'm back.", zh="我回来了。", ja="再開しました。")
HOW_LONG = Text(
    en="Say how long, up to {days} days, as in /pause 30m, /pause 1h or /pause 2d. "
    "/pause off ends a pause.",
    zh="请写明时长，最长 {days} 天，例如 /pause 30m、/pause 1h 或 /pause 2d。/pause off 可以恢复。",
    ja="/pause 30m、/pause 1h、/pause 2d のように、{days} 日までの長さを指定してください。"
    "/pause off で再開します。",
)
BLOCKED = Text(
    en="I'll ignore {who} here. /unblock {who} undoes that.",
    zh="我会在这里忽略 {who}。发送 /unblock {who} 可以解除。",
    ja="ここでは {who} を無視します。/unblock {who} で解除できます。",
)
UNBLOCKED = Text(
    en="{who} isn't blocked here now.",
    zh="{who} 在这里已不再被屏蔽。",
    ja="{who} のブロックを解除しました。",
)
WHO = Text(
    en="Use the command in reply to their message, or give their id.\nBlocked here: {blocked}",
    zh="请用这个命令回复对方的消息，或者给出对方的 ID。\n已屏蔽：{blocked}",
    ja="相手のメッセージにこのコマンドで返信するか、ID を指定してください。\nブロック中：{blocked}",
)
NOT_YOURSELF = Text(
    en="You can't block yourself.", zh="不能屏蔽你自己。", ja="自分はブロックできません。"
)
GROUPS_ONLY = Text(
    en="That's for groups and servers.",
    zh="这个命令只能在群组或服务器里使用。",
    ja="これはグループやサーバーで使うコマンドです。",
)
PERSON = Argument("who", Text(en="Which member", zh="哪位成员", ja="対象のメンバー"), person=True)


def _has_groups(_: object, platform: Platform) -> bool:
    return platform != "terminal"


@command(
    "pause",
    Text(en="Keep me quiet here for a while", zh="让我在这里安静一段时间", ja="しばらく黙らせる"),
    SCOPE,
    Argument(
        "time",
        Text(en="Such as 30m or 1h, or off", zh="例如 30m、1h，或 off", ja="30m や 1h、または off"),
    ),
    admin=True,
    listed=_has_groups,
    pattern="<1h|off>",
)
async def pause(request: Request, scope: str = "channel", time: str = "1h") -> None:
    event, within = request.event, _community(request)
    paused = chosen_scope(event, scope)
    if keyword(time) in ("off", "0"):
        for each in {Scope.chat_of(event), Scope.community_of(event)}:
            await request.database.run(rules.remove, "paused", each, within)
        await request.say(RESUMED)
    elif 0 < (seconds := seconds_in(time)) <= LONGEST_PAUSE_DAYS * DAY:
        await request.database.run(_bar, request, "paused", paused, seconds)
        await request.say(PAUSED, time=time)
    else:
        raise RefusedError(HOW_LONG, days=LONGEST_PAUSE_DAYS)


@command(
    "block",
    Text(en="Make me ignore a member", zh="让我忽略某位成员", ja="メンバーを無視させる"),
    PERSON,
    private=True,
    admin=True,
    listed=_has_groups,
)
async def block(request: Request, who: str | None = None) -> None:
    who = await _person(request, who)
    if who == request.event.author:
        raise RefusedError(NOT_YOURSELF)
    await request.database.run(
        _bar, request, "blocked", Scope.person(request.adapter.platform, who)
    )
    await request.say(BLOCKED, who=who)


@command(
    "unblock",
    Text(en="Undo a block", zh="解除屏蔽", ja="ブロックを解除する"),
    PERSON,
    private=True,
    admin=True,
    listed=_has_groups,
)
async def unblock(request: Request, who: str | None = None) -> None:
    who = await _person(request, who)
    person = Scope.person(request.adapter.platform, who)
    await request.database.run(rules.remove, "blocked", person, _community(request))
    await request.say(UNBLOCKED, who=who)


def seconds_in(text: str) -> float:
    """Of a span such as `1h30m` or `2 days`; 0 for anything else."""
    found = _SPAN.fullmatch(keyword(text))
    parts = zip(found.captures(1), found.captures(2), strict=True) if found else ()
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _community(request: Request) -> str:
    if request.event.place.private:
        raise RefusedError(GROUPS_ONLY)
    return Scope.community_of(request.event).scope


async def _person(request: Request, typed: str | None) -> str:
    within, who = _community(request), keyword(typed or "")
    if regex.fullmatch(PERSON_ID, who):
        return who
    if request.event.target_author and "@" not in who:  # other words are a reason, not a name
        return request.event.target_author
    blocked = await request.database.run(rules.subjects, "blocked", within)
    ids = [name.partition(":person:")[2] for name in blocked]
    raise RefusedError(WHO, blocked=", ".join(ids) or "—")


def _bar(
    tx: Transaction, request: Request, kind: Kind, subject: Scope, seconds: float | None = None
) -> None:
    rules.add(tx, kind, subject, _community(request), seconds)
    drop_barred(tx, subject.platform, request.services.commands)
