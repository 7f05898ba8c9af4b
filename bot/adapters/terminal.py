"""The terminal: a message a line, answered before the next is read."""

import asyncio
import json
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from bot.adapters.base import Adapter, Dialect, Receiver
from bot.loading import in_background
from bot.messages import Event, File, Picture, Place, Reply, split_command
from nlp.text.clean import clean

PLACE = Place("terminal", "terminal", private=True)
OPERATOR = "operator"


class TerminalAdapter(Adapter):
    platform = "terminal"
    dialect = Dialect(sys.maxsize, str)

    def __init__(self, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._interactive = sys.stdin.isatty() and not as_json
        self._shown = ""  # of the reply that is being written

    async def run(self, receiver: Receiver) -> None:
        with _line_editing() if self._interactive else nullcontext():
            if self._interactive:
                _write("Type a message, or /help. Ctrl-D leaves.")
            await self._converse(receiver)

    async def _converse(self, receiver: Receiver) -> None:
        locale = os.environ.get("LC_ALL") or os.environ.get("LANG")
        while (line := await self._read_line()) is not None:
            command, text = split_command(clean(line))
            event = Event(
                uuid.uuid4().hex, PLACE, OPERATOR, text, command, can_press=False, locale=locale
            )
            await receiver.receive(self, event)
            await receiver.idle()

    async def send(self, event: Event, reply: Reply) -> None:
        lines = [reply.text]
        if reply.attachment:
            lines.append(f"Saved {_save(reply.attachment)}")
        text = "\n".join(lines).strip()
        if self._as_json:
            record = {"reply": text, "language": reply.language, "model": reply.model}
            _write(json.dumps(record, ensure_ascii=False))
        else:
            self.show_draft(event, text)
            self._shown = ""
            _write("")

    def show_draft(self, event: Event, text: str) -> None:
        if self._as_json:
            return
        line = f"bot> {text}" if self._interactive else text
        _write(line[len(self._shown) :] if line.startswith(self._shown) else f"\n{line}", end="")
        self._shown = line

    async def show_typing(self, event: Event) -> None:
        """The missing prompt says as much."""

    async def _read_line(self) -> str | None:
        reading = in_background(lambda: input("you> " if self._interactive else ""))
        try:
            return await asyncio.wrap_future(reading)
        except EOFError:
            return None


@contextmanager
def _line_editing() -> Iterator[None]:
    """Editing that is right for wide characters. Windows' console does its own."""
    if sys.platform == "win32":
        yield
        return
    import termios

    with suppress(ImportError):
        import readline  # noqa: F401  (importing it is what switches it on)
    modes = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:  # after Ctrl-C, readline is still waiting, with the echo off
        termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
        _write("")


def _write(text: str, end: str = "\n") -> None:
    sys.stdout.write(text + end)
    sys.stdout.flush()


def _save(file: File) -> Path:
    path = Path(f"{uuid.uuid4().hex[:6]}-{file.name}")
    path.touch(mode=0o644 if isinstance(file, Picture) else 0o600)
    path.write_bytes(file.content)
    return path
