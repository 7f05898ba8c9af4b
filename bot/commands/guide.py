"""/help and /start, written from the commands' own definitions."""

from dataclasses import replace

from bot.commands.definition import command
from bot.commands.request import Request
from bot.wording import Text

INTRODUCTION = Text(
    en="I'm Oshaberi, a chat bot. "
    "Message me, mention me or reply to me in English, Chinese or Japanese. "
    "I'm a small model, so don't rely on my facts.",
    zh="我是聊天机器人 Oshaberi。可以用中文、英文或日文私聊我、提及我或回复我。"
    "我只是个小模型，说的内容不一定准确。",
    ja="チャットボットの Oshaberi です。"
    "日本語・英語・中国語で、DM やメンション、返信で話しかけてください。"
    "小さなモデルなので、内容が正しいとは限りません。",
)
FOR_ADMINS = Text(en="For admins:", zh="管理员命令：", ja="管理者向け：")


@command(
    "help", Text(en="List the commands", zh="查看命令列表", ja="コマンドの一覧を見る"), private=True
)
async def help_(request: Request) -> None:
    place, tongue, config = request.event.place, request.tongue, request.services.config
    sections = [[INTRODUCTION.to(tongue)], [], [FOR_ADMINS.to(tongue)]]
    for each in request.services.commands.values():
        is_on = each.feature is None or request.profile.has(each.feature)
        if is_on and each.listed(config, place.platform) and each is not start:
            line = (
                f"{each.usage(in_server=bool(place.server), brief=True)} — {each.help.to(tongue)}"
            )
            sections[2 if each.admin else 1].append(line)
    await request.say("\n\n".join(map("\n".join, sections)))


start = replace(
    help_, name="start", help=Text(en="Meet the bot", zh="认识一下我", ja="ボットの紹介を見る")
)
