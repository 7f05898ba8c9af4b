"""Logging to standard error, with every secret blanked: in messages and in tracebacks."""

import logging
import sys
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

import regex

_OURS = ("bot", "nlp", "training")
# Telegram's token and the token of a Discord interaction both travel in URLs.
_TOKEN_SHAPED = regex.compile(r"\d{5,}(:|%3A)[\w-]{30,}|(?<=/(webhooks|interactions)/\d+/)[\w.-]+")
_secrets: set[str] = set()


def hide(secrets: Iterable[str]) -> None:
    _secrets.update(form for secret in secrets for form in (secret, quote(secret)))


def redact(text: str) -> str:
    for secret in _secrets:
        text = regex.sub(rf"(?<!\w(?<!bot)){regex.escape(secret)}(?!\w)", "[secret]", text)
    return _TOKEN_SHAPED.sub("[secret]", text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps it to keep its place.
        with suppress(OSError):  # a log on a full disk must not stop the bot
            sys.stderr.write(f"{redact(self.format(record))}\n")
            sys.stderr.flush()


def start_logging(*, timestamps: bool = False, quiet: bool = False) -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s",
        datefmt="%Y-%m-%d %H:%M:%S",
        level=logging.WARNING,
        handlers=[_Handler()],
        force=True,
    )
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.WARNING if quiet else logging.INFO)
