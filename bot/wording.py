"""Whatever the bot says in its own words exists in all three languages, side by side."""

from dataclasses import dataclass
from typing import Self

from nlp.text.language import Language, language_of_locale, to_traditional

_TRADITIONAL_LOCALES = {"tw", "hk", "mo", "hant"}
# Where OpenCC's choice is not what our own words mean.
_IN_TAIWAN = {"稽核": "審核", "遮蔽": "封鎖", "回復": "回覆", "賬號": "帳號", "運營": "營運"}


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

    def write(self, text: str) -> str:
        return to_traditional(text) if self.traditional else text


@dataclass(frozen=True)
class Text:
    en: str
    zh: str
    ja: str

    def to(self, tongue: Tongue, **values: object) -> str:
        """The words in one language. `values` fill its {fields}, and stay exactly as they are."""
        words: str = getattr(self, tongue.language)
        if tongue.traditional:
            words = to_traditional(words, local_terms=True)
            for converted, meant in _IN_TAIWAN.items():
                words = words.replace(converted, meant)
        return words.format(**values)


LANGUAGE_NAMES = {"en": "English", "zh": "简体中文", "zh-tw": "繁體中文", "ja": "日本語"}
