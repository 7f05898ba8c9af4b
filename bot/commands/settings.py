"""/settings: how the bot behaves in one chat, or by default across a server."""

from bot.commands.definition import Argument, command, keyword
from bot.commands.request import RefusedError, Request
from bot.messages import Event, Reply
from bot.profile import SETTINGS, Profile
from bot.storage import preferences
from bot.storage.preferences import Scope
from bot.wording import Text

PERSONA_CHARACTERS = 1000
RESET = "default"
_ANSWER_CHANGED = "answer changed"

LISTENING = Text(
    en="Notice: I now read and answer every message here. "
    "Messages that aren't addressed to me are kept for an hour as context, "
    "and never logged or trained on. See /privacy.",
    zh="通知：我现在会读取并回答这里的每一条消息。"
    "不是对我说的消息只作为上下文保留一小时，不会记入日志，也不会用于训练。详见 /privacy。",
    ja="お知らせ：ここではすべての発言を読んで返事をします。"
    "私宛てでない発言は文脈として 1 時間だけ保持し、記録や学習には使いません。"
    "詳しくは /privacy をご覧ください。",
)
HOW = Text(
    en="To change one: /settings answer always\nTo undo it: /settings answer default",
    zh="修改示例：/settings answer always\n恢复默认：/settings answer default",
    ja="変更の例：/settings answer always\n元に戻す：/settings answer default",
)
HOW_IN_SERVER = Text(
    en="A change is for this channel and its threads. "
    "With the scope “server”, it is the default for every channel.",
    zh="修改只对本频道及其子区生效。把 scope 设为 server，则成为所有频道的默认值。",
    ja="変更はこのチャンネルとそのスレッドに適用されます。"
    "scope を server にすると、全チャンネルの既定値になります。",
)
KNOWN_AS = Text(
    en="To my operator, this is {names}",
    zh="对运营者来说，这里是 {names}",
    ja="運営者向けの識別名：{names}",
)
FROM_SERVER = Text(en=" (the server's default)", zh="（服务器默认值）", ja="（サーバーの既定値）")
SET_HERE = Text(
    en="Set for this chat: {name} = {value}",
    zh="已为此聊天设置：{name} = {value}",
    ja="このチャットの設定を変更しました：{name} = {value}",
)
SET_FOR_SERVER = Text(
    en="Set as this server's default: {name} = {value}",
    zh="已设为此服务器的默认值：{name} = {value}",
    ja="このサーバーの既定値を変更しました：{name} = {value}",
)
ONE_OF = Text(
    en="{name} can be: {choices}",
    zh="{name} 可以设为：{choices}",
    ja="{name} に指定できる値：{choices}",
)
TOO_LONG = Text(
    en="A persona can have {limit} characters at most.",
    zh="人设最多 {limit} 个字。",
    ja="ペルソナは {limit} 文字までです。",
)
NO_SERVER = Text(
    en="This chat isn't part of a server.",
    zh="此聊天不属于任何服务器。",
    ja="このチャットはサーバーに属していません。",
)
SCOPE = Argument(
    "scope",
    Text(
        en="This channel (the default) or the whole server",
        zh="本频道（默认）或整个服务器",
        ja="このチャンネル（既定）かサーバー全体",
    ),
    choices=("channel", "server"),
    servers_only=True,
)


@command(
    "settings",
    Text(
        en="See or change how I behave here",
        zh="查看或修改我在这里的设置",
        ja="ここでの設定を確認・変更する",
    ),
    SCOPE,
    Argument(
        "name", Text(en="Which setting", zh="哪项设置", ja="設定項目"), choices=tuple(SETTINGS)
    ),
    Argument(
        "value",
        Text(
            en="Its new value, or “default”", zh="新的值，或 default", ja="新しい値、または default"
        ),
    ),
    private=True,
    admin=True,
)
async def settings(
    request: Request, scope: str = "channel", name: str | None = None, value: str | None = None
) -> None:
    if name is None and value is not None:
        raise RefusedError(ONE_OF, name="name", choices=", ".join(SETTINGS))
    if name is None or value is None:
        await _show(request)
        return
    event, whole_server = request.event, scope == "server"
    target, stored = chosen_scope(event, scope), _checked(name, value)
    await request.database.run(preferences.write, target, name, stored)
    await request.say(
        SET_FOR_SERVER if whole_server else SET_HERE, name=name, value=stored or RESET
    )
    if name == "answer" and not event.place.private:
        await request.database.run(
            preferences.write, target, _ANSWER_CHANGED, str(request.entry.id)
        )
        request.profile = await request.database.run(Profile.read, event)
        if request.profile.setting("answer") == "always":
            if obstacle := await request.adapter.deafness(event.place):
                await request.say(obstacle)
            else:
                await announce_listening(request)


def chosen_scope(event: Event, scope: str) -> Scope:
    if scope == "server" and not event.place.server:
        raise RefusedError(NO_SERVER)
    return Scope.server_of(event) if scope == "server" else Scope.chat_of(event)


async def announce_listening(request: Request) -> None:
    """Tell a chat or thread that the bot reads everything, once each time that is switched on."""
    place, profile = request.event.place, request.profile
    scope = Scope(place.platform, f"thread:{place.chat}:{place.topic}")
    change = (profile.chat if "answer" in profile.chat else profile.server)[_ANSWER_CHANGED]
    if await request.database.run(preferences.first_time, scope, f"announced {change}"):
        await request.send(Reply(LISTENING.to(request.tongue), language=request.tongue.language))


async def _show(request: Request) -> None:
    profile, tongue, lines = request.profile, request.tongue, []
    for name, choices in SETTINGS.items():
        inherited = FROM_SERVER.to(tongue) if name in profile.server.keys() - profile.chat else ""
        options = f"  [{' | '.join(choices)}]" if choices else ""
        lines.append(f"{name} = {profile.setting(name) or RESET}{inherited}{options}")
    lines += ["", HOW.to(tongue)]
    if request.event.place.server:
        lines.append(HOW_IN_SERVER.to(tongue))
    names = dict.fromkeys(
        map(str, (Scope.chat_of(request.event), Scope.community_of(request.event)))
    )
    lines += ["", KNOWN_AS.to(tongue, names=", ".join(names))]
    await request.say("\n".join(lines))


def _checked(name: str, value: str) -> str | None:
    """The value to store; None goes back to the default."""
    choices = SETTINGS[name]
    if keyword(value) == RESET:
        return None
    if choices and keyword(value) not in choices:
        raise RefusedError(ONE_OF, name=name, choices=", ".join([*choices, RESET]))
    if len(value) > PERSONA_CHARACTERS:
        raise RefusedError(TOO_LONG, limit=PERSONA_CHARACTERS)
    return keyword(value) if choices else value
