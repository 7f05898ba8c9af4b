"""The Bot API's methods, under their own names, and what each refuses."""

import re
import struct

from tests.servers.base import Failure, File
from tests.servers.telegram_text import bad_request, pings, render, utf16_length

MAX_TEXT_UNITS = 4096
MAX_CAPTION_UNITS = 1024
MAX_UPLOAD_BYTES = {"photo": 10 * 2**20, "document": 50 * 2**20}
CHAT_SCOPES = ("chat", "chat_administrators", "chat_member")
SCOPES = ("default", "all_private_chats", "all_group_chats", "all_chat_administrators")
ACTION = re.compile(
    "typing|choose_sticker|find_location|upload_(photo|document)"
    "|(record|upload)_(video|voice|video_note)"
)


def require(condition, reason):
    if not condition:
        raise bad_request(reason)


class Methods:
    def __init__(self, server):
        self.server = server

    def getMe(self, params):
        return self.server.bot.payload() | {
            "can_join_groups": True,
            "can_read_all_group_messages": not self.server.privacy_mode,
            "supports_inline_queries": False,
        }

    def getWebhookInfo(self, params):
        info = {"url": self.server.webhook_url, "has_custom_certificate": False}
        return info | {"pending_update_count": len(self.server.pending)}

    def deleteWebhook(self, params):
        self.server.webhook_url = ""
        if params.get("drop_pending_updates"):
            self.server.pending.clear()
        return True

    def getChatMember(self, params):
        chat = self._chat(params)
        user = self.server.users.get(params.get("user_id"))
        require(user, "member not found")
        return chat.member(user)

    def setMyCommands(self, params):
        commands = params.get("commands", [])
        require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
        for command in commands:
            require(re.fullmatch("[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
            size = len(command["description"].strip())
            require(1 <= size <= 256, "command description must be 1 to 256 characters")
        self.server.commands[self._menu_key(params)] = {
            command["command"]: command["description"] for command in commands
        }
        return True

    def deleteMyCommands(self, params):
        self.server.commands.pop(self._menu_key(params), None)
        return True

    def sendMessage(self, params):
        chat = self._chat(params)
        text, entities = render(
            params.get("text", ""), params.get("parse_mode"), params.get("entities")
        )
        require(text, "message text is empty")
        require(utf16_length(text) <= MAX_TEXT_UNITS, "message is too long")
        return self._post(chat, params, text, entities)

    def sendPhoto(self, params):
        return self._upload("photo", params)

    def sendDocument(self, params):
        return self._upload("document", params)

    def sendChatAction(self, params):
        chat = self._chat(params)
        require(ACTION.fullmatch(params.get("action", "")), "wrong parameter action in request")
        self.server.typing.append(self._topic(chat, params) or chat)
        return True

    def answerCallbackQuery(self, params):
        press = self.server.presses.get(params.get("callback_query_id"))
        require(
            press and press.answer is None,
            "query is too old and response timeout expired or query ID is invalid",
        )
        require(utf16_length(params.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
        press.answer = params
        return True

    def editMessageReplyMarkup(self, params):
        message, keyboard = self._editable(params), _keyboard(params)
        require(keyboard != message.keyboard, "message is not modified")
        message.keyboard, message.edited = keyboard, True
        return message.payload()

    def editMessageText(self, params):
        message, keyboard = self._editable(params), _keyboard(params)
        require(message.kind == "text", "there is no text in the message to edit")
        text, entities = render(
            params.get("text", ""), params.get("parse_mode"), params.get("entities")
        )
        require(text, "message text is empty")
        require(utf16_length(text) <= MAX_TEXT_UNITS, "MESSAGE_TOO_LONG")
        before = (message.text, message.entities, message.keyboard)
        require((text, entities, keyboard) != before, "message is not modified")
        message.text, message.entities, message.keyboard = text, entities, keyboard
        message.pings, message.edited = pings(text, entities), True
        return message.payload()

    def _chat(self, params):
        chat = self.server.chats.get(params.get("chat_id"))
        require(chat, "chat not found")
        if chat.migrated_to:
            reason = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Failure(400, reason, migrate_to_chat_id=chat.migrated_to.id)
        if chat.blocked:
            why = "blocked by the user" if chat.user else f"kicked from the {chat.type} chat"
            raise Failure(403, f"Forbidden: bot was {why}")
        return chat

    def _topic(self, chat, params):
        if not (thread_id := params.get("message_thread_id")):
            return None
        require(thread_id in chat.topics, "message thread not found")
        return chat.topics[thread_id]

    def _menu_key(self, params):
        language = params.get("language_code", "")
        require(re.fullmatch("([a-z]{2})?", language), "invalid language code specified")
        scope = params.get("scope", {"type": "default"})
        if scope["type"] in CHAT_SCOPES:
            return f"{scope['type']}:{self._chat(scope).id}", language
        require(scope["type"] in SCOPES, "can't parse BotCommandScope: unsupported type")
        return scope["type"], language

    def _editable(self, params):
        message = self._chat(params).messages.get(params.get("message_id"))
        require(message and not message.deleted, "message to edit not found")
        require(message.author is self.server.bot, "message can't be edited")
        return message

    def _upload(self, kind, params):
        chat, file = self._chat(params), params.get(kind)
        require(isinstance(file, File), f"there is no {kind} in the request")
        require(file.data, "file must be non-empty")
        require(len(file.data) <= MAX_UPLOAD_BYTES[kind], "file is too big")
        if kind == "photo":
            _check_photo(file.data)
        text, entities = render(
            params.get("caption", ""), params.get("parse_mode"), params.get("caption_entities")
        )
        require(utf16_length(text) <= MAX_CAPTION_UNITS, "message caption is too long")
        return self._post(chat, params, text, entities, kind=kind, files=[file])

    def _post(self, chat, params, text, entities, **fields):
        topic, target = self._topic(chat, params), None
        if reply := params.get("reply_parameters"):
            target = chat.messages.get(reply["message_id"])
            if not target or target.deleted:
                require(reply.get("allow_sending_without_reply"), "message to be replied not found")
                target = None
        message = chat.add(
            self.server.bot,
            text=text,
            entities=entities,
            pings=pings(text, entities),
            topic=topic or (target and target.topic),
            reply_to=target,
            keyboard=_keyboard(params),
            params=params,
            **fields,
        )
        self.server.sent.append(message)
        return message.payload()


NAMES = frozenset(name for name in vars(Methods) if not name.startswith("_")) | {"getUpdates"}


def _keyboard(params):
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    for button in (button for row in rows for button in row):
        require(button.get("text"), "can't parse inline keyboard button: text is empty")
        require(len(button) > 1, "text buttons are unallowed in the inline keyboard")
        if "callback_data" in button:
            require(1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
    return [row for row in rows if row]


def _check_photo(data):
    if data.startswith((b"\xff\xd8", b"GIF8", b"RIFF")):
        return
    require(data.startswith(b"\x89PNG") and len(data) >= 24, "IMAGE_PROCESS_FAILED")
    short, long = sorted(struct.unpack(">II", data[16:24]))
    require(short + long <= 10_000 and 0 < long <= 20 * short, "PHOTO_INVALID_DIMENSIONS")
