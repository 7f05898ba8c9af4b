"""The queue behind getUpdates: long polling, confirmation by offset, and conflicts."""

from tests.servers.base import Failure

FIRST_UPDATE_ID = 700_001
OPT_IN = frozenset({"chat_member", "message_reaction", "message_reaction_count"})
OTHER_POLLER = (
    "Conflict: terminated by other getUpdates request; "
    "make sure that only one bot instance is running"
)
WEBHOOK_ACTIVE = (
    "Conflict: can't use getUpdates method while webhook is active; "
    "use deleteWebhook to delete the webhook first"
)


class Updates:
    def __init__(self, server):
        self.server = server
        self.history = []
        self.pending = []
        self.allowed = []
        self.poller = None

    def push(self, kind, payload):
        """Queue an update and return its id, or None if the bot has not asked for its kind."""
        if kind not in self.allowed if self.allowed else kind in OPT_IN:
            return None
        update = {"update_id": FIRST_UPDATE_ID + len(self.history), kind: payload}
        self.history.append(update)
        self.pending.append(update)
        self.server.notify()
        return update["update_id"]

    async def poll(self, params):
        if self.server.webhook_url:
            raise Failure(409, WEBHOOK_ACTIVE)
        self.allowed = params.get("allowed_updates", self.allowed)
        offset = params.get("offset", 0)
        if offset < 0:
            self.pending = self.pending[offset:]
        self.pending = [update for update in self.pending if update["update_id"] >= offset]
        # The newer request wins: it is the one already waiting that gets the 409.
        self.poller = me = object()
        self.server.notify()
        try:
            await self.server.watch(
                lambda: self.pending or self.poller is not me, params.get("timeout", 0)
            )
            if self.poller is not me:
                raise Failure(409, OTHER_POLLER)
            return self.pending[: params.get("limit", 100)]
        finally:
            if self.poller is me:
                self.poller = None
