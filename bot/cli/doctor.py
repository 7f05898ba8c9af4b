"""`oshaberi doctor`."""

from collections.abc import Callable
from functools import partial

import typer

from bot.cli.common import EnvFile, Json, load_config, print_json
from bot.logs import redact
from nlp.errors import OshaberiError


def doctor(as_json: Json = False, env_file: EnvFile = None) -> None:
    """Check the tokens, device, models, key and database, and say how to mend each."""
    from bot import checks

    config = load_config(env_file)
    to_run: dict[str, Callable[[], str]] = {
        "discord": partial(checks.discord, config),
        "telegram": partial(checks.telegram, config),
        "device": partial(checks.device, config),
        **{f"model {code}": partial(checks.model, config, code) for code in config.languages},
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
        if as_json:
            print_json({"check": name, "ok": ok, "detail": detail})
        else:
            mark = typer.style("ok  ", fg="green") if ok else typer.style("MEND", fg="red")
            typer.echo(f"{mark}  {name:9} {detail}")
    if faults:
        raise OshaberiError(f"To mend, as said above: {', '.join(faults)}.")
