"""The terminal: a message a line, answered before the next is read."""

import asyncio
import json
import os
import sys
import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from bot.adapters.base import Adapter, Dialect, Receiver
from bot.messages import Event, File, Place, Reply, split_command
from nlp.text.clean import clean

PLACE = Place("terminal", "terminal", private=True)
OPERATOR = "operator"


class TerminalAdapter(Adapter):
    platform = "terminal"
    dialect = Dialect(sys.maxsize, str)

    def __init__(self, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._interactive = sys.stdin.isatty() and not as_json

    async def run(self, receiver: Receiver) -> None:
        if self._interactive:
            with suppress(ImportError):
                import readline  # noqa: F401  (gives input() line editing, right for wide characters)
            _write("Type a message, or /help. Ctrl-D leaves.")
        locale = os.environ.get("LC_ALL") or os.environ.get("LANG")
        while (line := await self._read_line()) is not None:
            command, text = split_command(clean(line))
            event = Event(uuid.uuid4().hex, PLACE, OPERATOR, text, command, locale=locale)
            await receiver.receive(self, event)
            await receiver.idle()

    async def send(self, event: Event, reply: Reply) -> None:
        lines = [reply.text, *(f"  {each.command}  ({each.label})" for each in reply.buttons)]
        if reply.attachment:
            lines.append(f"Saved {_save(reply.attachment)}")
        text = "\n".join(lines).strip()
        if self._as_json:
            record = {"reply": text, "language": reply.language, "model": reply.model}
            _write(json.dumps(record, ensure_ascii=False))
        else:
            _write(f"bot> {text}" if self._interactive else text)

    async def show_typing(self, event: Event) -> None:
        """The missing prompt says as much."""

    async def _read_line(self) -> str | None:
        line: Future[str | None] = Future()
        line.set_running_or_notify_cancel()

        def read() -> None:
            try:
                line.set_result(input("you> " if self._interactive else ""))
            except (EOFError, OSError, ValueError):
                line.set_result(None)

        # A daemon, because Ctrl-C must not wait for a line that will never come.
        threading.Thread(target=read, daemon=True).start()
        return await asyncio.wrap_future(line)


def _write(text: str) -> None:
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


def _save(file: File) -> Path:
    path = Path(f"{uuid.uuid4().hex[:6]}-{file.name}")
    path.write_bytes(file.content)
    return path
