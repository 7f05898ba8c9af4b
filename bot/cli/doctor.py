"""`oshaberi doctor`."""

from collections.abc import Callable
from functools import partial

import typer

from bot.cli.common import EnvFile, Json, answer, load_config
from bot.logs import redact
from nlp.errors import OshaberiError


def doctor(as_json: Json = False, env_file: EnvFile = None) -> None:
    """Check the installation, and say how to mend it."""
    from bot import checks

    config = load_config(env_file)
    to_run: dict[str, Callable[[], str]] = {
        "discord": partial(checks.discord, config),
        "telegram": partial(checks.telegram, config),
        "device": partial(checks.device, config),
        **{f"model {code}": partial(checks.model, config, code) for code in config.languages},
        "sentiment": partial(checks.sentiment, config),
        "vectors": partial(checks.vectors, config),
        "key": partial(checks.key, config),
        "database": partial(checks.database, config),
    }
    faults = []
    for name, check in to_run.items():
        try:
            ok, detail = True, check()
        except (OshaberiError, OSError) as error:
            ok, detail = False, redact(str(error))
            faults.append(name)
        mark = typer.style("ok  ", fg="green") if ok else typer.style("MEND", fg="red")
        answer({"check": name, "ok": ok, "detail": detail}, f"{mark}  {name:9} {detail}", as_json)
    if faults:
        raise OshaberiError(f"To mend, as said above: {', '.join(faults)}.")
