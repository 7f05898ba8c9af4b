"""What both servers share: the socket, the record of requests, planned failures and waiting."""

import asyncio
import json
import traceback
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

MAX_REQUEST_BYTES = 64 * 2**20
SHOWN_ON_TIMEOUT = 12


class Refusal(Exception):
    """The bot's request is invalid."""

    def __init__(self, status, reason, **details):
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.details = details


class Failure(Refusal):
    """The request is well formed but cannot succeed: a wrong token, a block, an outage."""


class Stall:
    """A request that is held. It is `over` once it is ended, or its client has given up."""

    def __init__(self):
        self.begun, self.over = asyncio.Event(), asyncio.Event()

    def end(self):
        self.over.set()

    async def hold(self):
        self.begun.set()
        try:
            await self.over.wait()
        finally:
            self.end()


@dataclass
class Call:
    route: str
    params: object = None
    status: int = 200
    error: str | None = None


@dataclass
class File:
    name: str
    data: bytes = field(repr=False)


@dataclass
class Button:
    label: str
    data: str | None
    url: str | None = None
    disabled: bool = False


def find_button(message, label):
    """Find the button that a person could press, by its label or its data."""
    for button in message.buttons:
        if label in (button.label, button.data) and button.data and not button.disabled:
            return button
    raise ValueError(f"No button {label!r} to press among {message.buttons}")


def json_response(body, status=200, headers=None):
    # discord.py reads a body as JSON only if its content type has no charset.
    return web.Response(
        body=json.dumps(body).encode(),
        status=status,
        content_type="application/json",
        headers=headers,
    )


class Server:
    """An HTTP server on a free local port. Subclasses supply routes and the shape of errors."""

    def __init__(self):
        self.timeout = 10.0
        self.sent = []
        self.calls = []
        self.refused = []
        self.failed = []
        self.address = None
        self._taken = set()
        self._planned, self._planned_after = defaultdict(deque), defaultdict(deque)
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        self._add_routes(app.router)
        # Cancellation ends the long poll of a client that has gone away.
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exc_info):
        await self._runner.cleanup()

    def fail_next(self, route, status, times=1, retry_after=None, acted=False, **kind):
        """Answer the next requests to a route with an error, having `acted` on them or not."""
        failures = (self._failure(status, retry_after, **kind) for _ in range(times))
        self._plan(route, acted).extend(failures)

    def stall_next(self, route, acted=False):
        """Leave the next request to a route unanswered, until the returned stall is ended."""
        self._plan(route, acted).append(stall := Stall())
        return stall

    def calls_to(self, route):
        return [call for call in self.calls if call.route == route]

    async def until(self, condition, what="the condition", timeout=None):
        """Return the first true value of `condition()`, tried whenever the server changes."""
        timeout = self.timeout if timeout is None else timeout
        if found := await self.watch(condition, timeout):
            return found
        raise AssertionError(f"Waited {timeout} s for {what}.\n{self._seen()}")

    async def reply(self, where=None, timeout=None):
        """Take the oldest message from the bot that is not yet taken and satisfies `where`."""
        found = await self.until(lambda: self._untaken(where), "a message from the bot", timeout)
        self._taken.add(found[0])
        return found[0]

    async def replies(self, count, where=None, timeout=None):
        return [await self.reply(where, timeout) for _ in range(count)]

    async def silence(self, seconds=0.3):
        """Fail if a message from the bot is untaken, or if one arrives within the time."""
        if found := await self.watch(self._untaken, seconds):
            raise AssertionError(f"Expected silence, but the bot sent {found}")

    async def called(self, route, times=1, timeout=None):
        """Return a route's nth request, successful or not, waiting for it if need be."""
        found = await self.until(
            lambda: self.calls_to(route)[times - 1 :], f"call {times} of {route}", timeout
        )
        return found[0]

    async def watch(self, condition, seconds):
        """Like `until`, but return None when the time is up."""
        try:
            async with asyncio.timeout(seconds):
                while not (found := condition()):
                    await self._changed.wait()
                return found
        except TimeoutError:
            return None

    def notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    def record(self, call, refusal=None):
        if refusal:
            call.status, call.error = refusal.status, refusal.reason
            (self.failed if isinstance(refusal, Failure) else self.refused).append(call)
        self.calls.append(call)
        self.notify()

    async def _serve(self, call, handle):
        """Run one request's handler and record the outcome."""
        try:
            response = await handle()
        except Refusal as error:
            refusal = error
        except Exception:
            # A request that the server cannot digest must fail the test, not vanish into a log.
            refusal = Refusal(400, traceback.format_exc())
        else:
            self.record(call)
            return response
        self.record(call, refusal)
        return self._error_response(refusal)

    def _plan(self, route, acted):
        if route not in self.routes:
            raise ValueError(f"No route {route!r}: choose from {sorted(self.routes)}")
        return self._planned_after[route] if acted else self._planned[route]

    async def _interfere(self, route, acted=False):
        if plan := self._plan(route, acted):
            if isinstance(trouble := plan.popleft(), Refusal):
                raise trouble
            await trouble.hold()

    def _untaken(self, where=None):
        return [m for m in self.sent if m not in self._taken and (where is None or where(m))]

    def _seen(self):
        routes = [f"{call.route} {call.status}" for call in self.calls[-SHOWN_ON_TIMEOUT:]]
        lines = [f"Last requests: {', '.join(routes) or 'none'}"]
        for message in self.sent[-SHOWN_ON_TIMEOUT:]:
            lines.append(f"Sent{' (taken)' * (message in self._taken)}: {message!r:.400}")
        for call in (self.failed + self.refused)[-SHOWN_ON_TIMEOUT:]:
            lines.append(f"Error: {call.route} {call.status} {call.error}")
        return "\n".join(lines)
