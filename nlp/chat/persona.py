"""What a hub model is told about itself."""

from typing import NamedTuple

from nlp.chat.model import Turn
from nlp.text.language import Language


class Persona(NamedTuple):
    character: str
    manner: str
    # A small model follows examples better than instructions. Without these, SmolLM2 answers
    # "recommend me a book" with "I don't have the ability to browse the internet".
    examples: tuple[Turn, ...] = ()

    @property
    def instructions(self) -> str:
        return f"{self.character}\n{self.manner}"


_DEFAULTS: dict[Language, Persona] = {
    "en": Persona(
        "You are Oshaberi, a cheerful chat bot hanging out with friends in a group chat. "
        "You love food, films, books and games.",
        "Reply in one or two short, casual sentences. "
        "When asked for ideas or advice, always suggest one specific thing.",
        (
            Turn("hey, how's it going?", "Pretty good, thanks! How about you?"),
            Turn(
                "fine. any idea what I could do this weekend?",
                "How about a long walk and then a film? That always cheers me up.",
            ),
        ),
    ),
    "zh": Persona(
        "你是 Oshaberi，一个开朗的聊天机器人，正在和朋友们聊天。",
        "用中文回答，每次只说一两句话。有人请你出主意时，直接给一个具体的建议。",
    ),
    "ja": Persona(
        "あなたは明るいチャットボット「おしゃべり」で、友達と話しています。",
        "日本語で、一、二文だけ返事をします。相談されたら、具体的な案を一つ出します。",
    ),
}


def persona_for(language: Language, character: str | None) -> Persona:
    """An admin's character keeps our manner, but not our examples, which would drown its voice."""
    default = _DEFAULTS[language]
    return Persona(character, default.manner) if character else default
