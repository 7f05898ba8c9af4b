"""Which events enter the inbox: rules, limits, and the merging of bursts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.commands.definition import Command
from bot.commands.ratings import as_correction
from bot.commands.request import BUSY, Services
from bot.messages import Event
from bot.moderation import drop_barred, is_barred
from bot.profile import Profile
from bot.rates import Rate
from bot.router import concerns_us
from bot.storage import entries, exchanges, rules
from bot.storage.database import Transaction
from bot.storage.entries import STALE_SECONDS, Entry
from bot.storage.erasure import REPLAY_SECONDS
from bot.storage.preferences import Scope
from bot.wording import Text
from nlp.text.clean import clean

MESSAGE_CHARACTERS = 8000  # more than either platform carries in one message
LONGEST_BURST_SECONDS = 15  # or someone who never stops typing would never be answered
FLOOD_PAUSE_MINUTES = 5

TOO_LONG = Text(
    en=f"That's too long for me: {MESSAGE_CHARACTERS} characters at most.",
    zh=f"太长了，最多 {MESSAGE_CHARACTERS} 个字。",
    ja=f"長すぎます。{MESSAGE_CHARACTERS} 文字までにしてください。",
)
TOO_FAST = Text(
    en="That's a lot at once. Give me a minute, then try again.",
    zh="你发得太快了，请过一分钟再试。",
    ja="少し速すぎます。1 分ほど待ってから、もう一度どうぞ。",
)
FLOODED = Text(
    en=f"Too many messages here at once, so I'm pausing for {FLOOD_PAUSE_MINUTES} minutes. "
    "An admin can end that with /pause off.",
    zh=f"这里的消息太多了，我暂停 {FLOOD_PAUSE_MINUTES} 分钟。管理员可以用 /pause off 提前恢复。",
    ja=f"メッセージが多すぎるため、{FLOOD_PAUSE_MINUTES} 分間お休みします。"
    "管理者は /pause off で再開できます。",
)


class Load(NamedTuple):
    """How many entries are waiting."""

    total: int
    private: int


@dataclass(frozen=True)
class Admitted:
    entry: Entry
    merged: bool = False  # it has taken the place of its conversation's last entry


@dataclass(frozen=True)
class TurnedAway:
    notice: str | None = None
    public: bool = False


class Admission:
    """Used on the database's thread alone."""

    def __init__(self, services: Services) -> None:
        self._services, self._config = services, services.config
        self._people, self._chats = Rate(self._config.person_rate), Rate(self._config.chat_rate)
        self._notices, self._barred = Rate(1), Rate(2)

    def decide(
        self, tx: Transaction, event: Event, last: Entry | None, load: Load
    ) -> Admitted | TurnedAway | None:
        """None for an event that is not ours to answer, or that has been here before."""
        commands = self._services.commands
        event, profile = _prepared(event, commands), Profile.read(tx, event)
        if not concerns_us(event, profile) or entries.is_known(tx, event):
            return None
        if is_barred(tx, event, commands):
            return TurnedAway()
        command = commands.get(event.command or "")
        is_right = command is not None and command.right
        entry = entries.store(tx, event, REPLAY_SECONDS if is_right else STALE_SECONDS)
        if entry.is_stale:
            entries.end(tx, entry, "stale")
            return TurnedAway()
        if last and self._continues(tx, last, entry):
            return Admitted(entries.merge(tx, last, entry), merged=True)
        if (objection := self._objection(tx, event, command, load)) is None:
            return Admitted(entry)
        entries.end(tx, entry, "refused")
        notice = objection.to(profile.tongue(self._config.languages[0]))
        if objection is FLOODED:
            self._pause(tx, event)
            return TurnedAway(notice, public=True)
        is_due = event.place.platform == "terminal" or self._notices.allows(Scope.author_of(event))
        return TurnedAway(notice if event.addressed and is_due else None)

    def _continues(self, tx: Transaction, last: Entry, entry: Entry) -> bool:
        """Whether both are of one burst, and the first has no reply yet."""
        before, now = last.event, entry.event
        return (
            self._config.burst_seconds > 0
            and before.is_talk
            and now.is_talk
            and before.addressed == now.addressed
            and entry.received_at - last.received_at < LONGEST_BURST_SECONDS
            and len(before.text) + len(now.text) < MESSAGE_CHARACTERS
            and entries.is_waiting(tx, last)
            and exchanges.recorded_for(tx, last) is None
        )

    def _objection(
        self, tx: Transaction, event: Event, command: Command | None, load: Load
    ) -> Text | None:
        person, limit = Scope.author_of(event), self._config.queue_limit
        if max(map(len, [event.text, *(event.arguments or {}).values()])) > MESSAGE_CHARACTERS:
            return TOO_LONG
        if event.place.platform == "terminal":
            return None
        if command and command.right:  # just enough, where it could be used to keep on posting
            rate = (
                self._barred if not event.place.private and rules.bar(tx, event) else self._people
            )
            return None if rate.allows((person, command.name)) else TOO_FAST
        if command and command.admin and event.admin is not False and not event.place.private:
            return None if self._people.allows((person, "admin")) else TOO_FAST  # needed in a crush
        if not self._people.allows(person):
            return TOO_FAST
        is_vote = command and command.fleeting and event.button_owner
        if not (event.place.private or is_vote or self._chats.allows(Scope.chat_of(event))):
            return FLOODED
        if load.total >= limit or (event.place.private and load.private >= limit // 2):
            return BUSY
        return None

    def _pause(self, tx: Transaction, event: Event) -> None:
        chat = Scope.chat_of(event)
        rules.add(tx, "paused", chat, Scope.community_of(event).scope, FLOOD_PAUSE_MINUTES * 60)
        drop_barred(tx, event.place.platform, self._services.commands)
        self._services.alerts.warn(f"A flood has paused {chat} for {FLOOD_PAUSE_MINUTES} minutes.")


def _prepared(event: Event, commands: Mapping[str, Command]) -> Event:
    """Clean, and with nothing of another person's unless the command is about that."""
    event = as_correction(event)
    command = commands.get(event.command or "")
    reads, names = bool(command and command.menu), bool(command and command.names_a_person)
    return replace(
        event,
        text=clean(event.text),
        quoted=event.quoted and clean(event.quoted),
        arguments=event.arguments and {name: clean(text) for name, text in event.arguments.items()},
        target_text=event.target_text and clean(event.target_text) if reads else None,
        target_author=event.target_author if reads or names else None,
    )
