"""/privacy says what is kept, and /forget erases it."""

from bot.commands.definition import Argument, command
from bot.commands.request import Request
from bot.messages import Button
from bot.storage import erasure, exchanges
from bot.wording import Text

KEPT = Text(
    en="What you say to me and what I answer is stored, encrypted, on my operator's machine, "
    "with your user id and the chat's. The operator can read it. "
    "It is deleted after {days} days, and is not used for training.\n"
    "I don't log what members say to each other. Where an admin has me answer everything, "
    "such messages are context for an hour and then deleted.\n"
    "I also remember your language. Of other commands I keep only the name, time and speed.\n"
    "/forget erases all that I hold about you.",
    zh="你对我说的话和我的回答会连同你的用户 ID 和聊天 ID，加密保存在运营者的机器上，"
    "运营者可以查看。这些内容会在 {days} 天之后删除，不会用于训练。\n"
    "成员之间的对话不会被记录。"
    "如果管理员让我回答所有消息，这些消息只作为上下文保留一小时，之后删除。\n"
    "我还会记住你的语言。其他命令只记录名称、时间和耗时。\n"
    "发送 /forget 可以删除与你有关的全部数据。",
    ja="私への発言と私の返事は、あなたのユーザー ID・チャット ID とともに、"
    "運営者のマシンに暗号化して保存されます。運営者は内容を読むことができます。"
    "{days} 日後に削除され、学習には使われません。\n"
    "メンバー同士の会話は記録しません。管理者がすべての発言に返事をする設定にした場所では、"
    "文脈として 1 時間だけ保持して削除します。\n"
    "あなたの言語も記憶します。ほかのコマンドは、名前・時刻・処理時間だけを記録します。\n"
    "/forget で、あなたに関するデータをすべて消去できます。",
)
KEPT_IN_TERMINAL = Text(
    en="Terminal chats are stored, encrypted, on this machine. "
    "They are yours to train on, so they do not expire. /forget erases them.",
    zh="终端里的对话会加密保存在这台机器上。你可以用它们来训练，所以不会过期。"
    "发送 /forget 可以删除。",
    ja="ターミナルでの会話は、このマシンに暗号化して保存されます。"
    "学習に使えるように、期限は設けていません。/forget で消去できます。",
)
POLICY = Text(en="Privacy policy: {url}", zh="隐私政策：{url}", ja="プライバシーポリシー：{url}")
SURE = Text(
    en="This erases our conversations in every chat, and your preferences. It can't be undone.",
    zh="这会删除我们在所有聊天中的对话和你的偏好设置，而且无法恢复。",
    ja="すべてのチャットでの会話と、あなたの設定を消去します。元には戻せません。",
)
ERASE = Text(en="Erase my data", zh="删除我的数据", ja="データを消去する")
ERASED = Text(
    en="Done. I hold nothing about you now. Exchanges erased: {count}.",
    zh="已删除 {count} 条对话。我不再保存任何与你有关的数据。",
    ja="{count} 件のやり取りを消去しました。あなたに関するデータはもう残っていません。",
)


@command(
    "privacy",
    Text(
        en="See what I keep about you", zh="查看我保存了哪些数据", ja="保存されるデータを確認する"
    ),
    private=True,
)
async def privacy(request: Request) -> None:
    config = request.services.config
    kept = KEPT_IN_TERMINAL if exchanges.is_trainable(request.event) else KEPT
    lines = [kept.to(request.tongue, days=config.retention_days)]
    if config.privacy_url:
        lines.append(POLICY.to(request.tongue, url=config.privacy_url))
    await request.say("\n".join(lines))


@command(
    "forget",
    Text(
        en="Erase everything I hold about you",
        zh="删除与你有关的全部数据",
        ja="あなたのデータをすべて消去する",
    ),
    Argument(
        "confirm",
        Text(en="Erase without asking again", zh="直接删除，不再询问", ja="確認せずに消去する"),
        choices=("confirm",),
    ),
    private=True,
)
async def forget(request: Request, confirm: str | None = None) -> None:
    if not confirm:
        await request.say(SURE, Button(ERASE.to(request.tongue), "/forget confirm"))
        return
    event = request.event
    count = await erasure.forget(
        request.database, event.place.platform, event.author, request.entry
    )
    await request.say(ERASED, count=count)
