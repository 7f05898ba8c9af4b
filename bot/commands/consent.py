"""/optin and /optout: whether what a person writes may be trained on."""

from bot.commands.definition import command
from bot.commands.request import RefusedError, Request
from bot.messages import Button
from bot.storage import consent, erasure
from bot.wording import Text

TERMS = Text(
    en="May I learn from you?\n"
    "If you agree, what you say to me in this chat from now on, my replies, and the better answers "
    "that you give may be used to train and test my model. They are then kept until you opt out, "
    "and my operator can read them.\n"
    "That model answers in all of my chats, not just this one, and could repeat things that it has "
    "learnt. Don't tell me anything private.\n"
    "You lose nothing by saying no. /optout or /forget undoes it at any time, and a model that "
    "learnt from you is then deleted within a day.",
    zh="我可以向你学习吗？\n"
    "如果你同意，今后你在这个聊天里对我说的话、我的回答和你给出的更好的答案，"
    "都可能用于训练和测试我的模型。这些内容会一直保留到你退出为止，运营者可以查看。\n"
    "这个模型会在我所有的聊天里使用，不只是这里，而且可能复述学到的内容。请不要告诉我隐私信息。\n"
    "不同意也不影响使用。你随时可以用 /optout 或 /forget 撤回，学过你的内容的模型会在一天内删除。",
    ja="あなたとの会話から学習してもよいですか？\n"
    "同意すると、今後このチャットでの私への発言、私の返事、あなたが教えたより良い答えが、"
    "モデルの学習と評価に使われることがあります。これらは同意を取り消すまで保存され、"
    "運営者が読むことができます。\n"
    "そのモデルはここだけでなく私のすべてのチャットで使われ、学んだ内容を口にする可能性があります。"
    "個人的なことは書かないでください。\n"
    "断っても不利益はありません。/optout や /forget でいつでも取り消せます。"
    "あなたから学んだモデルは 1 日以内に削除されます。",
)
AGREE = Text(en="I agree", zh="我同意", ja="同意する")
THANKS = Text(
    en="Thank you. I may learn from what you say to me in this chat, until you /optout.",
    zh="谢谢。在你发送 /optout 之前，我可以学习你在这个聊天里对我说的话。",
    ja="ありがとうございます。/optout するまで、このチャットでの会話を学習に使うことがあります。",
)
WITHDRAWN = Text(
    en="Done. Nothing that you've said, in any chat, will be trained on. "
    "A model that learnt from you is deleted within a day.",
    zh="好的。你在任何聊天里说过的话都不会再用于训练。学过你的内容的模型会在一天内删除。",
    ja="取り消しました。どのチャットの発言も学習には使いません。"
    "あなたから学んだモデルは 1 日以内に削除されます。",
)
NOT_ON_DISCORD = Text(
    en="Discord doesn't allow training on its messages, so nothing here is used for that.",
    zh="Discord 不允许用其消息进行训练，所以这里的内容不会用于训练。",
    ja="Discord はメッセージの学習利用を認めていないため、ここでの会話は学習に使いません。",
)
NOT_A_PERSON = Text(
    en="Only a person can do that, not an anonymous admin or a channel. Ask me as yourself.",
    zh="匿名管理员和频道不能这样做。请用你本人的账号发送。",
    ja="匿名の管理者やチャンネルとしては行えません。ご自身のアカウントで送ってください。",
)
NOT_NEEDED = Text(
    en="Terminal chats are your own, so they can be trained on without asking.",
    zh="终端里的对话属于你自己，无需同意即可用于训练。",
    ja="ターミナルでの会話はあなた自身のものなので、同意なしで学習に使えます。",
)


@command(
    "optin",
    Text(
        en="Let me learn from you here",
        zh="允许我在这里向你学习",
        ja="ここでの会話の学習を許可する",
    ),
    private=True,
    listed=lambda config, platform: platform != "terminal" and consent.is_offered(config, platform),
)
async def optin(request: Request) -> None:
    event = request.event
    if not consent.is_needed(event):
        raise RefusedError(NOT_NEEDED)
    if not consent.is_offered(request.services.config, event.place.platform):
        raise RefusedError(NOT_ON_DISCORD)
    if not consent.is_possible(event):
        raise RefusedError(NOT_A_PERSON)
    if event.button_owner == event.author:  # nothing typed counts: the terms come with the button
        await request.database.run(consent.give, request.entry)
        await request.say(THANKS)
    else:
        await request.say(TERMS, Button(AGREE.to(request.tongue), "/optin"))


@command(
    "optout",
    Text(en="Stop me learning from you", zh="撤回学习许可", ja="学習の許可を取り消す"),
    private=True,
    right=True,
)
async def optout(request: Request) -> None:
    event = request.event
    await erasure.opt_out(
        request.services.config, request.database, event.place.platform, event.author
    )
    await request.say(WITHDRAWN)
