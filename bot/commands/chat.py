"""Talking: /chat, which also answers every plain message, and /reset."""

import asyncio
import time
from contextlib import aclosing

from bot.adapters.base import UndeliverableError
from bot.commands import teaching
from bot.commands.definition import Argument, command
from bot.commands.ratings import rating_buttons
from bot.commands.request import BUSY, RefusedError, Request
from bot.messages import Reply
from bot.profile import LAST_HAN_LANGUAGE, LAST_LANGUAGE
from bot.storage import answers, entries, exchanges, preferences, versions
from bot.storage.database import Transaction
from bot.storage.entries import CalledOffError
from bot.storage.exchanges import TAUGHT, Written
from bot.storage.preferences import Scope
from bot.wording import LANGUAGE_NAMES, Text, Tongue
from nlp.chat.model import BusyError, Prompt, Turn
from nlp.errors import OshaberiError
from nlp.memory import is_out_of_memory
from nlp.text.language import is_traditional, to_simplified
from nlp.text.links import without_links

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
    database, entry = request.database, request.entry
    request.tongue = _tongue_of(text, request)
    recorded = await database.run(exchanges.recorded_for, entry)
    while recorded is None:
        async with request.typing():
            written = await _taught(text, request) or await _generated(text, request)
            await _rest_of_burst(request)
        recorded = await database.run(_remember, request, text, written)
    exchange, written = recorded
    buttons = rating_buttons(request, exchange)
    try:
        await request.send(
            Reply(
                written.text, None, buttons, language=request.tongue.language, model=written.model
            )
        )
    except (UndeliverableError, CalledOffError):
        await database.run(exchanges.retract, entry)
        raise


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


async def _taught(text: str, request: Request) -> Written | None:
    if not request.profile.has(teaching.FEATURE):
        return None
    found = await request.services.answers.find(Scope.community_of(request.event), text)
    return Written(found.answer, TAUGHT, found.author, found.id) if found else None


async def _generated(text: str, request: Request) -> Written:
    services, event, tongue = request.services, request.event, request.tongue
    if tongue.language not in (served := services.config.languages):
        raise RefusedError(
            NOT_SPOKEN, languages=" / ".join(LANGUAGE_NAMES[code] for code in served)
        )
    version = None
    if services.use_versions:
        version = await request.database.run(versions.serving, services.config, tongue.language)
    prompt = await _prompt(text, request)  # last, so that no erasure comes between it and its use
    # A server gets one turn in the model's queue, as does a group, and all private chats together.
    share = "private" if event.place.private else Scope.community_of(event)
    raw = answer = model = ""
    try:
        async with aclosing(services.models.reply(prompt, chat=share, version=version)) as pieces:
            async for piece in pieces:
                raw, model = raw + piece.text, piece.model
                answer = tongue.write(without_links(raw))
                services.gate.draft(request.adapter, event, answer)
    except BusyError as error:
        raise RefusedError(BUSY) from error
    except OshaberiError as error:
        if is_out_of_memory(error):
            raise  # the router has words for that
        raise RefusedError(NO_MODEL) from error
    if not answer:
        raise RefusedError(SPEECHLESS)
    return Written(answer, model)


async def _rest_of_burst(request: Request) -> None:
    """Until a reply is recorded, a further message can still be merged with this one."""
    if request.event.is_talk and request.event.place.platform != "terminal":
        burst = request.services.config.burst_seconds
        await asyncio.sleep(min(burst, request.entry.received_at + burst - time.time()))


async def _prompt(text: str, request: Request) -> Prompt:
    language, event, history = request.tongue.language, request.event, []
    if request.services.use_history:
        history = await request.database.run(
            exchanges.context, request.services.config, request.entry, language
        )
    if event.quoted and not (history and event.quoted in history[-1].reply):
        # Only the bot's side of it: what drew that reply may be another person's words.
        history.append(Turn("…", event.quoted))
    if language == "zh":  # the models know simplified script best
        text, history = to_simplified(text), [Turn(*map(to_simplified, turn)) for turn in history]
    return Prompt(text, language, tuple(history), request.profile.setting("persona") or None)


def _remember(
    tx: Transaction, request: Request, text: str, written: Written
) -> tuple[int, Written] | None:
    """None if the reply is a taught answer that has been erased since it was found."""
    entries.require_waiting(tx, request.entry)
    if written.answer and not answers.get(tx, Scope.community_of(request.event), written.answer):
        return None
    tongue, config = request.tongue, request.services.config
    days = config.retention_days
    if request.event.addressed:
        for name in (
            (LAST_LANGUAGE,) if tongue.language == "en" else (LAST_LANGUAGE, LAST_HAN_LANGUAGE)
        ):
            preferences.write(tx, Scope.author_of(request.event), name, tongue.tag, days=days)
    return exchanges.record(tx, config, request.entry, text, written, tongue.language), written
