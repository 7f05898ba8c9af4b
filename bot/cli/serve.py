"""`oshaberi run` and `oshaberi chat`."""

import logging
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.common import EnvFile, Json, Model, load_config
from bot.logs import start_logging

if TYPE_CHECKING:
    from bot.config import Config

log = logging.getLogger(__name__)

CONNECT_SECONDS = 2  # importing torch would slow the first answers
HOW_TO_GET_TOKENS = """\
Discord: at https://discord.com/developers/applications choose New Application, Bot, Reset Token.
Telegram: send /newbot to https://t.me/BotFather."""


def run(env_file: EnvFile = None) -> None:
    """Serve every platform that has a token. With none, chat in the terminal."""
    import asyncio

    from bot.app import assemble, only_copy, platform_adapters, serve
    from bot.config import default_env_file
    from bot.storage import versions
    from bot.storage.opening import open_database

    config = load_config(env_file)
    if not (config.discord_token or config.telegram_token):
        log.info(
            "No token is set, so this is the terminal chat. To go online, get a token:\n%s\n"
            "Then put it in %s, or give it to `%s`.\n",
            HOW_TO_GET_TOKENS,
            env_file or default_env_file(),
            f"oshaberi setup --env-file {env_file}" if env_file else "oshaberi setup",
        )
        _chat_in_terminal(config, insist=False, use_history=True, as_json=False)
        return
    start_logging(timestamps=True)
    with open_database(config, create=True) as database, only_copy(database):
        services = assemble(config, database)
        version = database.call(versions.serving, config, config.languages[0])

        async def connect_then_load() -> bool:
            adapters = platform_adapters(config)
            asyncio.get_running_loop().call_later(CONNECT_SECONDS, services.models.warm_up, version)
            return await serve(services, adapters)

        _until_stopped(connect_then_load())


def chat(
    model: Model = None,
    no_history: Annotated[
        bool, typer.Option("--no-history", help="Answer each line by itself.")
    ] = False,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, max=2048, help="The longest reply.")
    ] = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Chat in the terminal, a message a line."""
    config = load_config(env_file)
    changes: dict[str, object] = {"max_tokens": max_tokens or config.max_tokens}
    if model:
        changes |= {f"chat_model_{language}": model for language in config.languages}
    _chat_in_terminal(
        config.model_copy(update=changes),
        insist=bool(model),
        use_history=not no_history,
        as_json=as_json,
    )


def _chat_in_terminal(config: "Config", *, insist: bool, use_history: bool, as_json: bool) -> None:
    from bot.adapters.terminal import TerminalAdapter
    from bot.app import assemble, serve
    from bot.storage.opening import open_database

    async def converse() -> bool:
        with open_database(config, create=True) as database:
            services = assemble(config, database, "insist" if insist else "wait")
            services = replace(services, use_history=use_history, use_versions=not insist)
            if insist:  # a model asked for by name has no stand-in: fail before reading a line
                await services.models.wait_for(config.languages[0])
            return await serve(services, [TerminalAdapter(as_json=as_json)])

    _until_stopped(converse())


def _until_stopped(serving: Coroutine[Any, Any, bool]) -> None:
    """Run until Ctrl-C or SIGTERM, and exit non-zero if `serving` fails by itself."""
    import asyncio

    async def stoppable() -> bool:
        task = asyncio.ensure_future(serving)
        if sys.platform != "win32":
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await task

    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        if not asyncio.run(stoppable()):
            raise typer.Exit(1)
