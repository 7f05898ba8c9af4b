"""Discord's REST API. Each route is answered by the method of the same name."""

from tests.servers.base import Failure, Refusal
from tests.servers.discord_interactions import AUTOCOMPLETE, COMMAND, MODAL_SUBMIT
from tests.servers.discord_objects import (
    DEFAULT,
    EPHEMERAL,
    LOADING,
    MENU_RESPONSE,
    REPLY,
    SLASH_RESPONSE,
    THREAD,
    Message,
    Permission,
    snowflake,
)
from tests.servers.discord_rules import apply_mentions, check_commands, check_message, require

CALLBACK_DEADLINE_S = 3
TOKEN_LIFE_S = 15 * 60
RESPOND, DEFER, DEFER_UPDATE, UPDATE, MODAL = 4, 5, 6, 7, 9

CHANNEL = "/channels/{channel_id}"
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"
# Paths are spelled as in Discord's OpenAPI description, where they are looked up.
ROUTES = {
    "get_user": ("GET", "/users/@me"),
    "get_application": ("GET", "/oauth2/applications/@me"),
    "get_gateway": ("GET", "/gateway/bot"),
    "get_commands": ("GET", "/applications/{application_id}/commands"),
    "sync_commands": ("PUT", "/applications/{application_id}/commands"),
    "create_dm": ("POST", "/users/@me/channels"),
    "get_channel": ("GET", CHANNEL),
    "get_member": ("GET", "/guilds/{guild_id}/members/{user_id}"),
    "typing": ("POST", CHANNEL + "/typing"),
    "create_message": ("POST", CHANNEL + "/messages"),
    "get_message": ("GET", CHANNEL + "/messages/{message_id}"),
    "edit_message": ("PATCH", CHANNEL + "/messages/{message_id}"),
    "callback": ("POST", "/interactions/{interaction_id}/{interaction_token}/callback"),
    "followup": ("POST", WEBHOOK),
    "get_response": ("GET", WEBHOOK + "/messages/{message_id}"),
    "edit_response": ("PATCH", WEBHOOK + "/messages/{message_id}"),
    "delete_response": ("DELETE", WEBHOOK + "/messages/{message_id}"),
}


class Rest:
    """Handlers take the path's values, the JSON body and the uploaded files."""

    def __init__(self, server):
        self.server = server
        self.nonces = {}

    def get_user(self, path, body, files):
        return self.server.bot.payload()

    def get_application(self, path, body, files):
        return {
            "id": str(self.server.bot.id),
            "name": self.server.bot.name,
            "description": "",
            "icon": None,
            "bot_public": True,
            "bot_require_code_grant": False,
            "owner": self.server.owner.payload(),
            "verify_key": "0" * 64,
            "flags": self.server.application_flags,
        }

    def get_gateway(self, path, body, files):
        limit = {"total": 1000, "remaining": 1000, "reset_after": 0}
        return {
            # As behind a proxy, this is not where the bot has been told to connect.
            "url": f"ws://{self.server.address}/elsewhere",
            "shards": self.server.shards,
            "session_start_limit": limit | {"max_concurrency": self.server.max_concurrency},
        }

    def get_commands(self, path, body, files):
        return list(self.server.commands.values())

    def sync_commands(self, path, body, files):
        if path["application_id"] != str(self.server.bot.id):
            raise Refusal(404, "Unknown Application", code=10002)
        check_commands(body)
        defaults = {"application_id": path["application_id"], "type": 1, "description": ""}
        self.server.commands = {c["name"]: defaults | c | {"id": str(snowflake())} for c in body}
        return self.get_commands(path, body, files)

    def create_dm(self, path, body, files):
        return self.server.dm(self.server.users[int(body["recipient_id"])]).payload()

    def get_channel(self, path, body, files):
        return self._channel(path).payload()

    def get_member(self, path, body, files):
        guild = next((g for g in self.server.guilds if str(g.id) == path["guild_id"]), None)
        if not guild:
            raise Refusal(404, "Unknown Guild", code=10004)
        user = self.server.users.get(int(path["user_id"]))
        if not user or user.webhook:
            raise Failure(404, "Unknown Member", code=10007)
        return guild.member(user) | {"user": user.payload()}

    def typing(self, path, body, files):
        self.server.typing.append(self._writable(path))

    def create_message(self, path, body, files):
        channel = self._writable(path, Permission.attach_files if files else 0)
        check_message(body, files)
        if body.get("enforce_nonce") and (earlier := self.nonces.get(body["nonce"])):
            return earlier.payload()
        message = Message(channel, self.server.bot, flags=(body.get("flags") or 0) & ~EPHEMERAL)
        if link := body.get("message_reference"):
            if not channel.bot_permissions & Permission.read_message_history:
                reason = "Cannot reply without permission to read message history"
                raise Failure(403, reason, code=160002)
            if target := self._find(channel, link["message_id"]):
                message.reference, message.type = target, REPLY
            else:
                require(link.get("fail_if_not_exists") is False, "message_reference is unknown")
        self.nonces[body.get("nonce")] = message
        return self._post(message, body, files)

    def get_message(self, path, body, files):
        server = self.server
        return self._message(path).payload(None if server.content_intent else server.bot)

    def edit_message(self, path, body, files):
        message = self._message(path)
        if message.author is not self.server.bot:
            raise Refusal(403, "Cannot edit a message authored by another user", code=50005)
        return self._edit(message, body, files)

    def callback(self, path, body, files):
        interaction = self.server.interactions.get(path["interaction_token"])
        if interaction and interaction.callback:
            raise Refusal(400, "Interaction has already been acknowledged.", code=40060)
        if not interaction or interaction.age > CALLBACK_DEADLINE_S:
            raise Refusal(404, "Unknown interaction", code=10062)
        kind, data = body["type"], body.get("data") or {}
        if interaction.type == AUTOCOMPLETE:
            choices = data["choices"]
            require(kind == 8 and len(choices) <= 25, "autocomplete takes 25 choices at most")
            require(all(1 <= len(each["name"]) <= 100 for each in choices), "a choice is too long")
            interaction.callback, interaction.choices = kind, choices
            return {"interaction": {"id": str(interaction.id), "type": interaction.type}}
        if kind == MODAL:
            require(interaction.type != MODAL_SUBMIT, "a modal cannot open another")
            titles = [data["title"], *(each["label"] for each in data["components"])]
            require(all(1 <= len(title) <= 45 for title in titles), "a title is too long")
            interaction.callback, interaction.modal = kind, data
            return {"interaction": {"id": str(interaction.id), "type": interaction.type}}
        kinds = (RESPOND, DEFER) if interaction.type == COMMAND else range(RESPOND, UPDATE + 1)
        require(kind in kinds, f"callback type {kind} is not served for this interaction")
        message = self._response(interaction, data) if kind <= DEFER else interaction.source
        if kind == RESPOND:
            check_message(data, files)
            self._post(message, data, files)
        elif kind == DEFER:
            message.flags |= LOADING
            self.server.publish(message)
        elif kind == UPDATE:
            self._edit(message, data, files)
        interaction.callback, interaction.latency = kind, interaction.age
        interaction.original = message
        summary = {
            "id": str(interaction.id),
            "type": interaction.type,
            "response_message_id": str(message.id),
            "response_message_loading": kind == DEFER,
            "response_message_ephemeral": message.ephemeral,
        }
        shown = {"message": message.payload()} if kind in (RESPOND, UPDATE) else {}
        return {"interaction": summary, "resource": {"type": kind} | shown}

    def followup(self, path, body, files):
        interaction = self._acknowledged(path)
        check_message(body, files)
        original = interaction.original
        # The first follow-up to a deferral fills the placeholder in, whatever its flags ask.
        if original.flags & LOADING and not original.deleted:
            return self._edit(original, body, files)
        return self._post(self._response(interaction, body), body, files)

    def get_response(self, path, body, files):
        return self._webhook_message(path).payload()

    def edit_response(self, path, body, files):
        return self._edit(self._webhook_message(path), body, files)

    def delete_response(self, path, body, files):
        self.server.delete(self._webhook_message(path))

    def _channel(self, path):
        channel = self.server.channels.get(int(path["channel_id"]))
        if not channel:
            raise Refusal(404, "Unknown Channel", code=10003)
        if not channel.bot_permissions & Permission.view_channel:
            raise Failure(403, "Missing Access", code=50001)
        return channel

    def _writable(self, path, needed=0):
        channel = self._channel(path)
        in_thread = channel.type == THREAD
        needed |= Permission.send_messages_in_threads if in_thread else Permission.send_messages
        if channel.bot_permissions & needed != needed:
            raise Failure(403, "Missing Permissions", code=50013)
        return channel

    def _find(self, channel, message_id):
        message = self.server.messages.get(int(message_id))
        there = message and message.channel is channel
        return message if there and not (message.deleted or message.ephemeral) else None

    def _message(self, path):
        if message := self._find(self._channel(path), path["message_id"]):
            return message
        raise Failure(404, "Unknown Message", code=10008)

    def _acknowledged(self, path):
        interaction = self.server.interactions.get(path["webhook_token"])
        if not (interaction and interaction.callback):
            raise Refusal(404, "Unknown Webhook", code=10015)
        if interaction.age > TOKEN_LIFE_S:
            raise Failure(401, "Invalid Webhook Token", code=50027)
        return interaction

    def _webhook_message(self, path):
        interaction = self._acknowledged(path)
        message = interaction.original
        if path["message_id"] not in ("@original", str(message.id)):
            message = self.server.messages.get(int(path["message_id"]))
            message = message if message and message.interaction is interaction else None
        if not message or message.deleted:
            raise Refusal(404, "Unknown Message", code=10008)
        return message

    def _response(self, interaction, body):
        kind = DEFAULT
        if interaction.type == COMMAND and not interaction.callback:
            kind = SLASH_RESPONSE if interaction.data["type"] == 1 else MENU_RESPONSE
        flags = body.get("flags") or 0
        return Message(
            interaction.channel, self.server.bot, flags=flags, type=kind, interaction=interaction
        )

    def _fill(self, message, body, files):
        for key, blank in (("content", ""), ("embeds", []), ("components", [])):
            if key in body:
                setattr(message, key, body[key] or blank)
        message.content = message.content.strip()
        if files or body.get("attachments") == []:
            message.files = files

    def _post(self, message, body, files, event="MESSAGE_CREATE"):
        self._fill(message, body, files)
        apply_mentions(message, body.get("allowed_mentions"), self.server.users)
        self.server.sent.append(message)
        self.server.publish(message, event)
        return message.payload()

    def _edit(self, message, body, files):
        kept = {key: getattr(message, key) for key in ("content", "embeds", "components")}
        check_message(kept | body, files, may_be_empty=bool(message.files))
        if message.flags & LOADING:
            message.flags = message.flags & EPHEMERAL | (body.get("flags") or 0) & ~EPHEMERAL
            return self._post(message, body, files, "MESSAGE_UPDATE")
        self._fill(message, body, files)
        message.edited = True
        self.server.publish(message, "MESSAGE_UPDATE")
        return message.payload()
