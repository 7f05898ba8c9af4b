"""/privacy says what is kept, /mydata hands it over, and /forget erases it."""

import gzip
import json

from bot.commands.consent import NOT_A_PERSON, NOT_ON_DISCORD
from bot.commands.definition import Argument, command
from bot.commands.request import RefusedError, Request
from bot.messages import Button, File, Reply
from bot.storage import consent, erasure, personal
from bot.wording import Text

LARGEST_PLAIN_BYTES = 8_000_000  # Discord takes 10 MiB

KEPT = Text(
    en="What you say to me and what I answer is stored on my operator's machine, with your user "
    "id, the chat's, and your ratings. The text is encrypted, and the operator can read it. "
    "It is deleted after {days} days, unless you have opted in to training.\n"
    "An answer that you teach me, or one that someone gives to your question, is kept with that "
    "question until it is removed.\n"
    "I don't log what members say to each other. Where an admin has me answer everything, "
    "such messages are context for an hour and then deleted.\n"
    "I also remember your language. Of other commands I keep only the name, time and speed.\n"
    "/mydata sends you all that I hold about you, and /forget erases it.",
    zh="你对我说的话和我的回答会连同你的用户 ID、聊天 ID 和你的评价，保存在运营者的机器上。"
    "其中的文字经过加密，运营者可以查看。除非你同意用于训练，这些内容会在 {days} 天之后删除。\n"
    "你教我的答案，或别人为你的问题给出的答案，会连同问题一起保留，直到被删除。\n"
    "成员之间的对话不会被记录。"
    "如果管理员让我回答所有消息，这些消息只作为上下文保留一小时，之后删除。\n"
    "我还会记住你的语言。其他命令只记录名称、时间和耗时。\n"
    "发送 /mydata 可以下载与你有关的全部数据，发送 /forget 可以删除。",
    ja="私への発言と私の返事は、あなたのユーザー ID・チャット ID・評価とともに、"
    "運営者のマシンに保存されます。本文は暗号化されますが、運営者は読むことができます。"
    "学習に同意しない限り、{days} 日後に削除されます。\n"
    "あなたが教えた答えや、あなたの質問に誰かが付けた答えは、削除されるまで質問とともに保存します。\n"
    "メンバー同士の会話は記録しません。管理者がすべての発言に返事をする設定にした場所では、"
    "文脈として 1 時間だけ保持して削除します。\n"
    "あなたの言語も記憶します。ほかのコマンドは、名前・時刻・処理時間だけを記録します。\n"
    "/mydata であなたのデータを受け取り、/forget ですべて消去できます。",
)
OPTED_IN = Text(
    en="You have opted in to training in this chat. /optout undoes that.",
    zh="你已同意在这个聊天里用于训练。发送 /optout 可以撤回。",
    ja="このチャットでは学習に同意しています。/optout で取り消せます。",
)
NOT_OPTED_IN = Text(
    en="Nothing that you say in this chat is trained on, unless you /optin.",
    zh="除非你发送 /optin，你在这个聊天里说的话不会用于训练。",
    ja="/optin しない限り、このチャットでの発言は学習に使われません。",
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
YOURS = Text(
    en="This is all that I hold about you.",
    zh="这是我保存的与你有关的全部数据。",
    ja="私が保存している、あなたのデータのすべてです。",
)
SENT_PRIVATELY = Text(
    en="I've sent it to you privately.", zh="已经私信发给你了。", ja="DM でお送りしました。"
)
SURE = Text(
    en="This erases our conversations in every chat, the answers that you taught me, your ratings "
    "and your preferences. It can't be undone.",
    zh="这会删除我们在所有聊天中的对话、你教我的答案、你的评价和偏好设置，而且无法恢复。",
    ja="すべてのチャットでの会話、あなたが教えた答え、評価、設定を消去します。元には戻せません。",
)
SHARED = Text(
    en="To me, everyone who posts under this name is one person, so theirs go too.",
    zh="在我看来，用这个名义发言的所有人都是同一个人，所以他们的数据也会被删除。",
    ja="この名義で投稿する人は全員同じ人として扱うため、その人たちの分も消去されます。",
)
ERASE = Text(en="Erase my data", zh="删除我的数据", ja="データを消去する")
ERASED = Text(
    en="Done. Exchanges erased: {count}. If a model learnt from you, it is deleted within a day.",
    zh="已删除 {count} 条对话。如果有模型学过你的内容，它会在一天内删除。",
    ja="{count} 件のやり取りを消去しました。"
    "あなたから学んだモデルがあれば、1 日以内に削除されます。",
)


@command(
    "privacy",
    Text(
        en="See what I keep about you", zh="查看我保存了哪些数据", ja="保存されるデータを確認する"
    ),
    private=True,
    right=True,
)
async def privacy(request: Request) -> None:
    config, event = request.services.config, request.event
    if not consent.is_needed(event):
        texts = [KEPT_IN_TERMINAL]
    elif not consent.is_offered(config, event.place.platform):
        texts = [KEPT, NOT_ON_DISCORD]
    else:
        texts = [
            KEPT,
            OPTED_IN if await request.database.run(consent.given_at, event) else NOT_OPTED_IN,
        ]
    if config.privacy_url:
        texts.append(POLICY)
    values = {"days": config.retention_days, "url": config.privacy_url}
    await request.say("\n".join(text.to(request.tongue, **values) for text in texts))


@command(
    "mydata",
    Text(en="Download your data", zh="下载你的数据", ja="自分のデータを受け取る"),
    private=True,
    right=True,
)
async def mydata(request: Request) -> None:
    event = request.event
    if not consent.is_possible(event):
        raise RefusedError(NOT_A_PERSON)
    held = await request.database.run(
        personal.gather, request.services.config, event.place.platform, event.author
    )
    file = File("my-data.json", json.dumps(held, ensure_ascii=False, indent=1).encode())
    if len(file.content) > LARGEST_PLAIN_BYTES:
        file = File(f"{file.name}.gz", gzip.compress(file.content, compresslevel=1))
    if await request.confide(Reply(YOURS.to(request.tongue), file)):
        await request.say(SENT_PRIVATELY)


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
    right=True,
)
async def forget(request: Request, confirm: str | None = None) -> None:
    if not confirm:
        warnings = [SURE] if consent.is_possible(request.event) else [SURE, SHARED]
        text = "\n".join(each.to(request.tongue) for each in warnings)
        await request.say(text, Button(ERASE.to(request.tongue), "/forget confirm"))
        return
    event = request.event
    count = await erasure.forget(
        request.services.config, request.database, event.place.platform, event.author, request.entry
    )
    request.services.forget()
    await request.say(ERASED, count=count)
