"""`oshaberi access`. A running bot follows at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.common import EnvFile, Json, answer, opened
from nlp.errors import OshaberiError

if TYPE_CHECKING:
    from bot.storage.rules import Kind

app = typer.Typer(help="Block, allow or trust servers, chats and people.", no_args_is_help=True)

Name = Annotated[
    str,
    typer.Argument(
        help="Such as discord:server:123, telegram:chat:-100123 or telegram:person:123."
    ),
]
KINDS: "tuple[Kind, ...]" = ("blocked", "allowed", "trusted")


@app.command()
def block(name: Name, env_file: EnvFile = None) -> None:
    """Ignore it. People can still see, download and erase their data."""
    _add("blocked", name, env_file)


@app.command()
def allow(name: Name, env_file: EnvFile = None) -> None:
    """Serve it. Once anything on a platform is allowed, all else there is ignored."""
    _add("allowed", name, env_file)


@app.command()
def trust(name: Name, env_file: EnvFile = None) -> None:
    """Let `retrain` take consented text from a server or chat without `data review`."""
    if ":person:" in name.lower():
        raise OshaberiError(
            "Trust is for places, not people. For someone's private chat, write private for person."
        )
    _add("trusted", name, env_file)


@app.command()
def remove(name: Name, env_file: EnvFile = None) -> None:
    """Undo block, allow and trust."""
    from bot.storage import rules
    from bot.storage.preferences import Scope

    scope = Scope.parse(name)
    with opened(env_file) as (_, database):
        removed = [kind for kind in KINDS if database.call(rules.remove, kind, scope)]
    if not removed:
        raise OshaberiError(f"There is no rule for {scope}. `oshaberi access list` shows them.")
    typer.echo(f"{scope} is no longer {' or '.join(removed)}.")


@app.command("list")
def list_(as_json: Json = False, env_file: EnvFile = None) -> None:
    """Your rules. Admins' own blocks and pauses are not among them."""
    from bot.storage import rules

    with opened(env_file, create=True) as (_, database):
        for kind in KINDS:
            for name in database.call(rules.subjects, kind):
                answer({"rule": kind, "name": name}, f"{kind:8} {name}", as_json)


def _add(kind: "Kind", name: str, env_file: Path | None) -> None:
    from bot.commands import COMMANDS
    from bot.moderation import drop_barred
    from bot.storage import rules
    from bot.storage.preferences import Scope

    scope = Scope.parse(name)
    if scope.platform == "terminal":
        raise OshaberiError("The terminal is yours, and needs no rule. Name a chat or a person.")
    with opened(env_file, create=True) as (_, database):
        if kind == "allowed":
            database.call(rules.remove, "blocked", scope)
        database.call(rules.add, kind, scope)
        database.call(drop_barred, scope.platform, COMMANDS)
    rest = f" On {scope.platform}, whatever is not allowed is ignored." if kind == "allowed" else ""
    typer.echo(f"{scope} is {kind}.{rest}")
