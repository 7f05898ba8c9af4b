"""Whatever the bot says in its own words exists in all three languages, side by side."""

from dataclasses import dataclass
from typing import Self

from nlp.text.language import Language, language_of_locale, to_traditional

_TRADITIONAL_LOCALES = {"tw", "hk", "mo", "hant"}


@dataclass(frozen=True)
class Tongue:
    """A language, and for Chinese its script."""

    language: Language
    traditional: bool = False

    @classmethod
    def of(cls, tag: str | None) -> Self | None:
        """From a tag such as `ja`, `zh-TW` or `zh_Hant`; None if it is not one of our languages."""
        if (language := language_of_locale(tag)) is None:
            return None
        parts = (tag or "").lower().partition(".")[0].replace("_", "-").split("-")
        return cls(language, language == "zh" and not _TRADITIONAL_LOCALES.isdisjoint(parts))

    @property
    def tag(self) -> str:
        return "zh-tw" if self.traditional else self.language

    def write(self, text: str, *, local_terms: bool = False) -> str:
        return to_traditional(text, local_terms=local_terms) if self.traditional else text


@dataclass(frozen=True)
class Text:
    en: str
    zh: str
    ja: str

    def to(self, tongue: Tongue, **values: object) -> str:
        """The words in one language. `values` fill its {fields}, and stay exactly as they are."""
        return tongue.write(getattr(self, tongue.language), local_terms=True).format(**values)


LANGUAGE_NAMES = {"en": "English", "zh": "简体中文", "zh-tw": "繁體中文", "ja": "日本語"}
