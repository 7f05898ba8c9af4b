"""Which events are answered, and by which command. Errors become words here, and only here."""

import logging
from contextlib import suppress

from bot.adapters.base import Adapter, UndeliverableError
from bot.commands.chat import chat
from bot.commands.definition import Command
from bot.commands.request import RefusedError, Request, Services
from bot.commands.settings import announce_listening
from bot.messages import ANYONE, Event
from bot.profile import Profile
from bot.storage import entries, exchanges, preferences, rules
from bot.storage.database import DiskFullError
from bot.storage.entries import CalledOffError, Ending, Entry
from bot.storage.preferences import Scope
from bot.wording import Text
from nlp.memory import is_out_of_memory
from nlp.text.language import language_of_locale

log = logging.getLogger(__name__)

NO_TEXT = Text(
    en="I'm here! I can only read text, so write me a few words, or try /help.",
    zh="我在呢！我只看得懂文字，写点什么给我吧，或者试试 /help。",
    ja="はい、ここにいますよ！文字しか読めないので、何か書いてください。/help もどうぞ。",
)
UNREADABLE = Text(
    en="Discord didn't show me the text of that message. Mention me by name in it, or use /chat.",
    zh="Discord 没有把这条消息的内容发给我。请在消息里提及我，或使用 /chat。",
    ja="Discord から本文が届きませんでした。本文で私をメンションするか、/chat を使ってください。",
)
UNKNOWN = Text(
    en="I don't know that command. /help lists the ones I do.",
    zh="没有这个命令。发送 /help 查看命令列表。",
    ja="そのコマンドはありません。/help で一覧を見られます。",
)
ADMINS_ONLY = Text(
    en="Only an admin can do that.",
    zh="只有管理员可以这样做。",
    ja="この操作ができるのは管理者だけです。",
)
SWITCHED_OFF = Text(
    en="An admin has switched that off here.",
    zh="管理员已在这里关闭此功能。",
    ja="この機能は管理者がオフにしています。",
)
NOT_YOURS = Text(
    en="That button was for someone else. Send the command yourself to get your own.",
    zh="这个按钮是给别人的。请自己发送命令。",
    ja="そのボタンはほかの人のものです。ご自身でコマンドを送ってください。",
)
FAILED = Text(
    en="Something went wrong on my side. Please try again.",
    zh="我这边出了点问题，请再试一次。",
    ja="こちらで問題が起きました。もう一度お試しください。",
)
NO_ROOM = Text(
    en="My disk is full, so I can't do that now. My operator needs to free some space.",
    zh="我的磁盘满了，暂时无法处理。需要运营者清理一些空间。",
    ja="ディスクがいっぱいで、今は対応できません。運営者が空きを作る必要があります。",
)
NO_MEMORY = Text(
    en="I ran out of memory on that. Please try again, or try something shorter.",
    zh="处理时内存不够了。请再试一次，或者写短一点。",
    ja="メモリが足りませんでした。もう一度試すか、短くしてみてください。",
)
SET_ASIDE = Text(
    en="I stopped twice while working on that message, so I've set it aside. Sorry!",
    zh="处理这条消息时我中断了两次，所以把它搁置了。抱歉！",
    ja="このメッセージの処理中に二度止まってしまったため、見送りました。ごめんなさい。",
)


def concerns_us(event: Event, profile: Profile) -> bool:
    """Whether to answer. An event that we will not answer is never stored."""
    if event.command is not None:
        return True
    mode, chatting = profile.setting("answer"), profile.has("chat")
    if event.addressed:  # in private, silence would look like a fault, so a refusal is given
        return mode != "never" and (chatting or event.place.private)
    return mode == "always" and chatting and bool(event.text)


async def answer(services: Services, adapter: Adapter, entry: Entry) -> Ending:
    profile = await services.database.run(Profile.read, entry.event)
    request = Request(
        services, adapter, entry, profile, profile.tongue(services.config.languages[0])
    )
    try:
        await _dispatch(request)
    except (UndeliverableError, CalledOffError, DiskFullError):
        raise
    except RefusedError as error:
        refusal = error
    except Exception as error:
        log.exception("Could not answer a %s message", adapter.platform)
        refusal = RefusedError(NO_MEMORY if is_out_of_memory(error) else FAILED)
    else:
        return "answered"
    if entry.event.addressed:
        request.private = request.fleeting = True
        await request.say(refusal.text, **refusal.values)
    return "refused"


async def suggest(
    services: Services, command: str, argument: str, typed: str, locale: str
) -> list[str]:
    arguments = services.commands[command].arguments if command in services.commands else ()
    complete = next((each.complete for each in arguments if each.name == argument), None)
    found = await complete(services, typed, language_of_locale(locale) or "en") if complete else []
    return [each for each in found if services.gate.fit(each) == each]


async def _dispatch(request: Request) -> None:
    event, database = request.event, request.database
    if request.entry.attempts >= entries.MOST_CRASHES:
        log.error(
            "A message in %s has crashed the bot twice. It is set aside.", Scope.chat_of(event)
        )
        raise RefusedError(SET_ASIDE)
    if event.unreadable:
        if await database.run(preferences.first_time, Scope.author_of(event), "unreadable hint"):
            raise RefusedError(UNREADABLE)
        return
    if event.command is None and not event.text:
        raise RefusedError(NO_TEXT)
    command = chat if event.command is None else request.services.commands.get(event.command)
    if command is None:
        raise RefusedError(UNKNOWN)
    await _check_allowed(command, request)
    if not event.addressed:
        if not concerns_us(event, request.profile):
            return  # an admin switched it off while this was waiting
        await announce_listening(request)
    request.private, request.fleeting = command.private, command.fleeting
    await command.handler(request, **command.parse(request))
    if command is not chat:
        with suppress(DiskFullError):  # the command is done, and only its timing is lost
            await database.run(exchanges.record_command, request.entry, command.name)


async def _check_allowed(command: Command, request: Request) -> None:
    event = request.event
    if event.button_owner not in (None, ANYONE, event.author):
        raise RefusedError(NOT_YOURS)
    if command.feature and not request.profile.has(command.feature):
        raise RefusedError(SWITCHED_OFF)
    if command.admin and not await request.is_from_admin():
        if await request.database.run(rules.bar, event):  # it was let in only as an admin's
            await request.database.run(entries.end, request.entry, "refused")
        raise RefusedError(ADMINS_ONLY)
