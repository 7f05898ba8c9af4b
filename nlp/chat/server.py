"""A model behind an OpenAI-compatible server, such as vLLM, Ollama or llama.cpp.

No error quotes the server's own words, which may repeat the key or a person's message.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import httpx
import regex

from nlp.chat.context import messages, recent_turns, with_persona
from nlp.chat.model import Decoding, Prompt, Score, Server, ServerError, shown
from nlp.errors import OshaberiError

CONNECT_SECONDS = 5
RETRY_TEMPERATURE = 0.8  # a server cannot be asked for its next-best opening
_BYTES_A_TOKEN = 3  # about right for Chinese and Japanese, and on the safe side for English
# The server's tokenizer is unknown, so this is what control tokens look like in the common ones.
_CONTROL = regex.compile(
    r"<(?=[|｜]|/?(s|think|bos|eos|<?/?SYS|tool_\w+|\w+_of_\w+)>)|\[(?=/?(INST|[A-Z]+_[A-Z_]+)\])"
)
_REMEDIES = {
    401: "Check OSHABERI_CHAT_SERVER_KEY.",
    403: "Check OSHABERI_CHAT_SERVER_KEY.",
    404: "Check OSHABERI_CHAT_SERVER_MODEL, and that the address ends in /v1.",
}


class ServerChat:
    longest_reply = 2048
    full = False

    def __init__(self, address: str, server: Server) -> None:
        """Asks for one token, which proves the address, the key and the model's name together."""
        self._name, self._timeout = shown(address), server.timeout
        with self._explained():
            self._url = httpx.URL(address)
            self._client = httpx.Client(
                headers={"Authorization": f"Bearer {server.key}"} if server.key else None,
                timeout=httpx.Timeout(server.timeout, connect=min(CONNECT_SECONDS, server.timeout)),
            )
            self._model = server.model or self._only_model()
        list(self._complete([{"role": "user", "content": "Hello"}], Decoding(max_tokens=1), 0))

    def generate(self, prompt: Prompt, decoding: Decoding, attempt: int = 0) -> Iterator[str]:
        room = decoding.context_tokens * _BYTES_A_TOKEN
        asked = prompt.text.encode()[-room:]
        turns = recent_turns(prompt.history, room - len(asked), lambda text: len(text.encode()))
        persona, texts = with_persona(prompt, turns, asked.decode(errors="ignore"))
        return self._complete(messages(persona, texts, _CONTROL), decoding, attempt)

    def score(self, prompt: Prompt, replies: Sequence[str]) -> list[Score]:
        raise OshaberiError(f"{self._name} cannot score replies. Give a model on this machine.")

    def forget(self) -> None:
        """What the server caches is out of our reach."""

    def _complete(
        self, said: list[dict[str, str]], decoding: Decoding, attempt: int
    ) -> Iterator[str]:
        request = {
            "model": self._model,
            "messages": said,
            "max_tokens": decoding.max_tokens,
            "temperature": max(decoding.temperature, RETRY_TEMPERATURE if attempt else 0),
            "top_p": decoding.top_p,
            "stream": True,
        }
        text, url = "", self._at("chat/completions")
        with self._explained(), self._client.stream("POST", url, json=request) as response:
            for choice in self._choices(response.raise_for_status()):
                if more := (choice.get("delta") or {}).get("content"):
                    yield (text := text + more)
                if choice.get("finish_reason") == "length":
                    # A chunk may hold several tokens. Using up the count shows the reply as cut.
                    yield from repeat(text, decoding.max_tokens)

    def _choices(self, response: httpx.Response) -> Iterator[dict[str, Any]]:
        deadline = time.monotonic() + self._timeout
        for line in response.iter_lines():
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
            if line.startswith("data:"):
                if (data := line.removeprefix("data:").strip()) == "[DONE]":
                    return
                for choice in json.loads(data)["choices"][:1]:
                    yield choice
                    if choice.get("finish_reason"):
                        return
        raise EOFError

    def _only_model(self) -> str:
        served = self._client.get(self._at("models")).raise_for_status().json()["data"]
        if len(served) != 1:
            raise ServerError(
                f"{self._name} serves {len(served)} models. Name one in OSHABERI_CHAT_SERVER_MODEL."
            )
        return str(served[0]["id"])

    def _at(self, path: str) -> httpx.URL:
        return self._url.copy_with(path=f"{self._url.path.rstrip('/')}/{path}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            remedy = _REMEDIES.get(status, "Check OSHABERI_CHAT_SERVER_MODEL and the server's log.")
            raise ServerError(f"{self._name} answered with status {status}. {remedy}") from None
        except httpx.TimeoutException:
            raise ServerError(
                f"{self._name} did not answer in time. "
                "Check the server, or raise OSHABERI_CHAT_SERVER_TIMEOUT."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerError(
                f"{self._name} cannot be reached ({type(error).__name__}). "
                "Check the address, and that the server is running."
            ) from None
        except (EOFError, ValueError, LookupError, TypeError, AttributeError):
            raise ServerError(
                f"{self._name} broke off, or does not answer in OpenAI's format. "
                "Check the address and the server's log."
            ) from None
