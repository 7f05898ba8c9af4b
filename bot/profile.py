"""What admins have set for a chat, and what is known of the person speaking in it."""

from dataclasses import dataclass
from typing import Self

from bot.messages import Event
from bot.storage import preferences
from bot.storage.database import Transaction
from bot.storage.preferences import Scope
from bot.wording import LANGUAGE_NAMES, Tongue
from nlp.text.language import Language

FEATURES = ("chat", "ratings", "teaching", "sentiment", "vectors")
# What each setting may be, its default first. A persona is free text.
SETTINGS: dict[str, tuple[str, ...]] = {
    "answer": ("addressed", "always", "never"),
    "language": ("auto", *LANGUAGE_NAMES),
    "persona": (),
    **dict.fromkeys(FEATURES, ("on", "off")),
}
CHOSEN_LANGUAGE, LAST_LANGUAGE = "language", "last language"
LAST_HAN_LANGUAGE = "last han language"  # so that one English word does not turn 了解 Chinese


@dataclass(frozen=True)
class Profile:
    server: dict[str, str]
    chat: dict[str, str]
    person: dict[str, str]
    locale: str | None

    @classmethod
    def read(cls, tx: Transaction, event: Event) -> Self:
        return cls(
            server=preferences.read(tx, Scope.server_of(event)) if event.place.server else {},
            chat=preferences.read(tx, Scope.chat_of(event)),
            person=preferences.read(tx, Scope.author_of(event)),
            locale=event.locale,
        )

    def setting(self, name: str) -> str:
        """The chat's own value, or else its server's, or else the default."""
        return self.chat.get(name) or self.server.get(name) or next(iter(SETTINGS[name]), "")

    def has(self, feature: str) -> bool:
        return self.setting(feature) == "on"

    def tongue(self, default: Language) -> Tongue:
        return next(iter(self.tongues), Tongue(default))

    @property
    def tongues(self) -> list[Tongue]:
        """The person's likely languages, the surest first."""
        tags = (
            self.person.get(CHOSEN_LANGUAGE),
            self.setting("language"),
            self.person.get(LAST_LANGUAGE),
            self.person.get(LAST_HAN_LANGUAGE),
            self.locale,
        )
        return [tongue for tag in tags if (tongue := Tongue.of(tag))]
