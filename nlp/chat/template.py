"""A conversation as the token ids that a hub model expects."""

from typing import Any

import regex
from jinja2 import TemplateError

from nlp.chat.model import Prompt, Turn
from nlp.chat.persona import persona_for


class Template:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        controls = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._control = regex.compile(r"(?=\L<controls>).", controls=[*controls, "<think>"])

    def render(self, prompt: Prompt, context_tokens: int) -> list[int]:
        """The persona, the newest turns that fit in `context_tokens`, and the message."""
        asked = self.encode(prompt.text)[-context_tokens:]
        room, turns = context_tokens - len(asked), list[Turn]()
        for turn in reversed(prompt.history):
            room -= len(self.encode(turn.prompt)) + len(self.encode(turn.reply))
            if room < 0:
                break
            turns.insert(0, turn)
        persona = persona_for(prompt.language, prompt.persona)
        texts = [text for turn in (*persona.examples, *turns) for text in turn]
        texts.append(self._tokenizer.decode(asked).lstrip("\ufffd"))
        try:
            return self._apply(persona.instructions, texts)
        except TemplateError:  # some templates have no system role
            return self._apply(None, [f"{persona.instructions}\n\n{texts[0]}", *texts[1:]])

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(
            self._defused(text), add_special_tokens=False, verbose=False
        )
        return ids

    def _apply(self, persona: str | None, texts: list[str]) -> list[int]:
        roles = [("assistant" if i % 2 else "user", text) for i, text in enumerate(texts)]
        messages = [
            {"role": role, "content": self._defused(text)}
            for role, text in ([("system", persona), *roles] if persona else roles)
        ]
        ids: list[int] = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=False, enable_thinking=False
        )
        return ids

    def _defused(self, text: str) -> str:
        """A space after its first character makes a control token ordinary text."""
        return self._control.sub(r"\g<0> ", text)
