"""A Telegram to test against: its people, what they can do, and the HTTP front."""

import itertools
import json
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from aiohttp import web

from tests.servers import specs
from tests.servers.base import Call, Failure, File, Refusal, Server, find_button, json_response
from tests.servers.telegram_methods import NAMES, Methods, require
from tests.servers.telegram_objects import (
    ANONYMOUS_ADMIN,
    CHANNEL_SENDER,
    SERVICE,
    Chat,
    Press,
    Topic,
    User,
)
from tests.servers.telegram_text import covered, with_automatic_entities
from tests.servers.telegram_updates import Updates

# Every other form field holds JSON.
STRING_FIELDS = ("text", "caption", "parse_mode", "action", "language_code", "callback_query_id")


class TelegramServer(Server):
    """With `privacy_mode`, a group passes on only commands and replies meant for the bot."""

    routes = NAMES

    def __init__(self, privacy_mode=False):
        super().__init__()
        self.privacy_mode = privacy_mode
        self.webhook_url = ""
        self.users, self.chats, self.commands, self.presses = {}, {}, {}, {}
        self.typing = []
        # Real ids no longer fit in 32 bits.
        self._ids = itertools.count(7_000_000_001)
        self._updates = Updates(self)
        self._methods = Methods(self)
        self.bot = self.add_user("Oshaberi", "oshaberi_bot", None, is_bot=True)
        self.token = f"{self.bot.id}:made-up-telegram-token-for-tests-00"
        self.owner, self.admin, self.alice = (
            self.add_user(name.title(), name) for name in ("owner", "admin", "alice")
        )
        self.bob = self.add_user("Bob", "bobby")
        self.other_bot = self.add_user("Other", "other_bot", None, is_bot=True)
        self.group = self.add_group("Tea house")
        self.channel = Chat(-(10**12) - next(self._ids), "channel", "News")

    @property
    def api_url(self):
        return f"http://{self.address}"

    @property
    def pending(self):
        """The updates that the bot has not confirmed."""
        return self._updates.pending

    @property
    def allowed_updates(self):
        return self._updates.allowed

    @property
    def polling(self):
        return self._updates.poller is not None

    async def ready(self, timeout=None):
        await self.until(lambda: self.polling, "a getUpdates request", timeout)

    def is_confirmed(self, event):
        if event.update_id is None:
            raise ValueError(f"{event} was withheld by allowed_updates or by privacy mode")
        return all(update["update_id"] != event.update_id for update in self.pending)

    async def confirmed(self, event, timeout=None):
        await self.until(lambda: self.is_confirmed(event), f"confirmation of {event}", timeout)

    async def acknowledged(self, press, timeout=None):
        return await self.until(lambda: press.answer, "answerCallbackQuery", timeout)

    def unconfirm(self):
        """Offer every update again, as if no confirmation had arrived."""
        self._updates.pending = list(self._updates.history)
        self.notify()

    def conflict(self):
        """End the waiting getUpdates with a 409, as a second copy of the bot would."""
        if not self.polling:
            raise ValueError("No getUpdates request is waiting: await ready() first")
        self._updates.poller = None
        self.notify()

    def add_user(self, name, username=None, language="en", is_bot=False):
        user = User(next(self._ids), name, username, language, is_bot)
        self.users[user.id] = user
        return user

    def add_group(self, title, type="supergroup", forum=False):
        offset = 10**12 if type == "supergroup" else 0
        chat = Chat(-offset - next(self._ids), type, title, is_forum=forum)
        chat.statuses = {self.owner: "creator", self.admin: "administrator"}
        self.chats[chat.id] = chat
        return chat

    def add_topic(self, name, chat=None):
        """Open a topic, which makes its chat a forum."""
        chat = chat or self.group
        chat.is_forum = True
        created = {"forum_topic_created": {"name": name, "icon_color": 7322096}}
        opening = chat.add(chat.user or self.owner, kind="service", extra=created)
        opening.topic = chat.topics[opening.id] = Topic(chat, opening)
        self._deliver(opening)
        return opening.topic

    def dm(self, user=None):
        user = user or self.alice
        return self.chats.setdefault(user.id, Chat(user.id, "private", user.name, user))

    def say(self, text="", *, by=None, chat=None, reply_to=None, kind="text", extra=None, age=0):
        """Write in a chat or topic. `by` a chat is an anonymous admin, or a post as a channel."""
        chat = chat or (reply_to.topic or reply_to.chat if reply_to else self.dm(by))
        topic, chat = (chat, chat.chat) if isinstance(chat, Topic) else (None, chat)
        author, extra = by or chat.user or self.alice, dict(extra or {})
        if isinstance(author, Chat):
            extra["sender_chat"] = author.payload()
            author = ANONYMOUS_ADMIN if author is chat else CHANNEL_SENDER
        if extra.get("is_automatic_forward"):
            author = SERVICE
        message = chat.add(
            author, text=text, kind=kind, topic=topic, reply_to=reply_to, extra=extra
        )
        message.entities = with_automatic_entities(text)
        message.date -= age
        return self._deliver(message)

    def mention(self, text="", *, chat=None, **how):
        chat = chat or (None if how.get("reply_to") else self.group)
        return self.say(f"{self.bot.mention} {text}".strip(), chat=chat, **how)

    def auto_forward(self, text, chat=None):
        """Copy a post from the linked channel into its discussion group."""
        origin = {"type": "channel", "chat": self.channel.payload(), "message_id": 1, "date": 1}
        extra = {"is_automatic_forward": True, "forward_origin": origin}
        return self.say(text, by=self.channel, chat=chat or self.group, extra=extra)

    def edit(self, message, text):
        message.text, message.entities, message.edited = text, with_automatic_entities(text), True
        return self._deliver(message, "edited_message")

    def delete(self, message):
        """Remove a message. Telegram does not tell bots."""
        message.deleted = True

    def migrate(self, group, announce=True):
        """Upgrade a basic group, and return the supergroup that takes its place."""
        if group.type != "group":
            raise ValueError(f"{group} is not a basic group: use add_group(title, 'group')")
        new = group.migrated_to = self.add_group(group.title)
        new.statuses = group.statuses
        if announce:
            moved, arrived = {"migrate_to_chat_id": new.id}, {"migrate_from_chat_id": group.id}
            self.say(by=self.owner, chat=group, kind="service", extra=moved)
            self.say(by=new, chat=new, kind="service", extra=arrived)
        return new

    def block(self, chat):
        """Block the bot in a private chat, or remove it from a group."""
        change = {"chat": chat.payload(), "from": (chat.user or self.owner).payload(), "date": 1}
        change["old_chat_member"] = chat.member(self.bot)
        chat.blocked, chat.statuses[self.bot] = True, "kicked"
        self._updates.push("my_chat_member", change | {"new_chat_member": chat.member(self.bot)})

    def press(self, message, label, *, by=None):
        data = find_button(message, label).data
        press = Press(str(next(self._ids)), message)
        self.presses[press.id] = press
        query = {
            "id": press.id,
            "from": (by or message.chat.user or self.alice).payload(),
            "message": message.payload(),
            "chat_instance": str(message.chat.id),
            "data": data,
        }
        press.update_id = self._updates.push("callback_query", query)
        return press

    def _deliver(self, message, kind="message"):
        if not self.privacy_mode or self._passes_privacy(message):
            message.update_id = self._updates.push(kind, message.payload())
        return message

    def _passes_privacy(self, message):
        chat = message.chat
        if chat.user or message.kind == "service" or chat.statuses.get(self.bot) == "administrator":
            return True
        if message.reply_to and message.reply_to.author is self.bot:
            return True
        first = message.entities[0] if message.entities else {}
        if first.get("type") != "bot_command" or first["offset"]:
            return False
        if addressee := covered(message.text, first).partition("@")[2]:
            return addressee.lower() == self.bot.username
        bots = [m.author for m in chat.messages.values() if m.author.is_bot and not m.extra]
        return bots[-1:] == [self.bot]

    def _add_routes(self, router):
        router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        call = Call(request.path.rpartition("/")[2])
        return await self._serve(call, partial(self._answer, call, request))

    async def _answer(self, call, request):
        if call.route not in NAMES or not request.path.startswith("/bot"):
            raise Refusal(404, "Not Found (or not served by TelegramServer)")
        if request.path != f"/bot{self.token}/{call.route}":
            raise Failure(401, "Unauthorized")
        call.params = await _read(request)
        await self._interfere(call.route)
        violation = specs.telegram_violation(call.route, call.params)
        require(not violation, violation)
        if call.route == "getUpdates":
            result = await self._updates.poll(call.params)
        else:
            result = getattr(self._methods, call.route)(call.params)
        await self._interfere(call.route, acted=True)
        return json_response({"ok": True, "result": result})

    def _failure(self, status, retry_after):
        if status != 429:
            return Failure(status, HTTPStatus(status).phrase)
        seconds = 1 if retry_after is None else retry_after
        return Failure(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)

    def _error_response(self, refusal):
        body = {"ok": False, "error_code": refusal.status, "description": refusal.reason}
        if refusal.details:
            body["parameters"] = refusal.details
        return json_response(body, refusal.status)


async def _read(request):
    if request.content_type == "application/json":
        return await request.json()
    params = {**request.query, **await request.post()}
    for name, value in params.items():
        if isinstance(value, web.FileField):
            with value.file:
                params[name] = File(value.filename, value.file.read())
        elif name not in STRING_FIELDS:
            with suppress(ValueError):
                params[name] = json.loads(value)
    return params
