"""Progress with the time left: a bar on a terminal, and a line a minute in a log file."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 60

Report = Callable[[float, float, str], None]  # the share done, the seconds that took, a note


@contextmanager
def progress(*, shown: bool = True) -> Iterator[Report]:
    console = Console(stderr=True)
    columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    hidden = not (shown and console.is_terminal)
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=1.0)
        last_line = time.monotonic()

        def report(done: float, seconds: float, note: str) -> None:
            nonlocal last_line
            left = timedelta(seconds=round(seconds * max(0.0, 1 - done) / done))
            bar.update(task, completed=done, description=f"{left} left · {note}")
            if shown and hidden and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                log.info("%.0f%% · %s left · %s", 100 * done, left, note)
                last_line = time.monotonic()

        yield report
