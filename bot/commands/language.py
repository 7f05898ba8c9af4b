"""/language: a person's own choice, in every chat."""

from dataclasses import replace

from bot.commands.definition import Argument, command
from bot.commands.request import Request
from bot.messages import Button
from bot.profile import CHOSEN_LANGUAGE, SETTINGS
from bot.storage import preferences
from bot.storage.preferences import Scope
from bot.wording import LANGUAGE_NAMES, Text

CURRENT = Text(
    en="Your language: {name}. Choose another:",
    zh="你的语言：{name}。可以改为：",
    ja="あなたの言語：{name}。変更するには選んでください。",
)
CHOSEN = Text(
    en="Your language is now {name}. In chat, I still answer in the language that you write.",
    zh="你的语言已设为{name}。聊天时，你用哪种语言写，我仍用哪种语言回答。",
    ja="あなたの言語を{name}にしました。会話では、これまでどおり書かれた言語で返事をします。",
)
AUTOMATIC = Text(en="automatic", zh="自动", ja="自動")


@command(
    "language",
    Text(en="Choose your language", zh="选择你的语言", ja="言語を選ぶ"),
    Argument(
        "language",
        Text(en="Which language", zh="哪种语言", ja="使う言語"),
        choices=SETTINGS["language"],
    ),
    private=True,
)
async def language(request: Request, language: str | None = None) -> None:
    if language is None:
        buttons = [Button(_name(tag, request), f"/language {tag}") for tag in SETTINGS["language"]]
        current = request.profile.person.get(CHOSEN_LANGUAGE, "auto")
        await request.say(CURRENT, *buttons, name=_name(current, request))
        return
    await request.database.run(
        preferences.write, Scope.author_of(request.event), CHOSEN_LANGUAGE, language
    )
    profile = replace(request.profile, person=request.profile.person | {CHOSEN_LANGUAGE: language})
    request.tongue = next(iter(profile.tongues), request.tongue)
    await request.say(CHOSEN, name=_name(language, request))


def _name(tag: str, request: Request) -> str:
    return LANGUAGE_NAMES.get(tag) or AUTOMATIC.to(request.tongue)
