"""A conversation as the token ids that a hub model expects."""

from typing import Any

import regex
from jinja2 import TemplateError

from nlp.chat.context import defused, messages, recent_turns, with_persona
from nlp.chat.model import Prompt


class Template:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        controls = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._control = regex.compile(r"(?=\L<controls>).", controls=[*controls, "<think>"])

    def render(self, prompt: Prompt, context_tokens: int) -> list[int]:
        """The persona, the newest turns that fit in `context_tokens`, and the message."""
        asked = self.encode(prompt.text)[-context_tokens:]
        room = context_tokens - len(asked)
        turns = recent_turns(prompt.history, room, lambda text: len(self.encode(text)))
        persona, texts = with_persona(prompt, turns, self._tokenizer.decode(asked).lstrip("\ufffd"))
        try:
            return self._apply(persona, texts)
        except TemplateError:  # some templates have no system role
            return self._apply(None, [f"{persona}\n\n{texts[0]}", *texts[1:]])

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(
            defused(text, self._control), add_special_tokens=False, verbose=False
        )
        return ids

    def _apply(self, persona: str | None, texts: list[str]) -> list[int]:
        ids: list[int] = self._tokenizer.apply_chat_template(
            messages(persona, texts, self._control),
            add_generation_prompt=True,
            return_dict=False,
            enable_thinking=False,
        )
        return ids
