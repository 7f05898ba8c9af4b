"""Talking: /chat, which also answers every plain message, and /reset."""

from bot.commands.definition import Argument, command
from bot.commands.request import RefusedError, Request
from bot.messages import Reply
from bot.profile import LAST_HAN_LANGUAGE, LAST_LANGUAGE
from bot.storage import entries, exchanges, preferences
from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.wording import LANGUAGE_NAMES, Text, Tongue
from nlp.chat.model import Prompt, Turn
from nlp.errors import OshaberiError
from nlp.text.language import is_traditional, to_simplified

NOT_SPOKEN = Text(
    en="I only chat in {languages} here.",
    zh="我在这里只会用{languages}聊天。",
    ja="ここで話せるのは{languages}だけです。",
)
NO_MODEL = Text(
    en="My model for this language isn't available right now. "
    "The operator can find out why with `oshaberi doctor`.",
    zh="这种语言的模型暂时无法使用。运营者可以运行 oshaberi doctor 查看原因。",
    ja="この言語のモデルは今は使えません。運営者は oshaberi doctor で原因を確認できます。",
)
SPEECHLESS = Text(
    en="I'm not sure what to say to that. Could you put it another way?",
    zh="我不知道该怎么回答，可以换个说法吗？",
    ja="うまく返事ができませんでした。別の言い方をしてもらえますか？",
)
CLEARED = Text(
    en="Done. We're starting afresh.",
    zh="好的，我们重新开始吧。",
    ja="会話をリセットしました。最初から始めましょう。",
)


@command(
    "chat",
    Text(en="Talk to me", zh="和我聊天", ja="おしゃべりする"),
    Argument("text", Text(en="What to say", zh="想说的话", ja="話したいこと"), required=True),
    feature="chat",
)
async def chat(request: Request, text: str) -> None:
    config, models = request.services.config, request.services.models
    request.tongue = tongue = _tongue_of(text, request)
    if tongue.language not in config.languages:
        raise RefusedError(
            NOT_SPOKEN, languages=" / ".join(LANGUAGE_NAMES[code] for code in config.languages)
        )
    async with request.typing():
        prompt = await _prompt(text, request)
        try:
            pieces = [each async for each in models.reply(prompt, chat=request.event.place.chat)]
        except OshaberiError as error:
            raise RefusedError(NO_MODEL) from error
    answer = tongue.write("".join(piece.text for piece in pieces))
    if not answer:
        raise RefusedError(SPEECHLESS)
    name = pieces[-1].model
    await request.send(Reply(answer, language=tongue.language, model=name))
    await request.database.run(_remember, request, Turn(text, answer), name)


@command(
    "reset",
    Text(
        en="Start our conversation afresh", zh="清除上下文，重新开始对话", ja="会話をリセットする"
    ),
    private=True,
)
async def reset(request: Request) -> None:
    await request.database.run(exchanges.reset_context, request.event)
    await request.say(CLEARED)


def _tongue_of(text: str, request: Request) -> Tongue:
    """The language of a message: by its script, and then by what is known of its author."""
    language = request.language_of(text)
    if language != "zh":
        return Tongue(language)
    traditional = is_traditional(text)
    if traditional is None:
        return next(
            (each for each in request.profile.tongues if each.language == "zh"), Tongue("zh")
        )
    return Tongue("zh", traditional)


async def _prompt(text: str, request: Request) -> Prompt:
    language, event, history = request.tongue.language, request.event, []
    if request.services.use_history:
        history = await request.database.run(exchanges.context, event, language)
    if event.quoted and not (history and event.quoted in history[-1].reply):
        # Only the bot's side of it: what drew that reply may be another person's words.
        history.append(Turn("…", event.quoted))
    if language == "zh":  # the models know simplified script best
        text, history = to_simplified(text), [Turn(*map(to_simplified, turn)) for turn in history]
    return Prompt(text, language, tuple(history), request.profile.setting("persona") or None)


def _remember(tx: Transaction, request: Request, turn: Turn, model: str) -> None:
    if not entries.is_waiting(tx, request.entry):
        return  # its author asked to be forgotten while the model was writing
    tongue, days = request.tongue, request.services.config.retention_days
    exchanges.record(tx, request.entry, turn, tongue.language, model, days)
    if request.event.addressed:
        for name in (
            (LAST_LANGUAGE,) if tongue.language == "en" else (LAST_LANGUAGE, LAST_HAN_LANGUAGE)
        ):
            preferences.write(tx, Scope.author_of(request.event), name, tongue.tag, days=days)
