"""`oshaberi data backup` and `oshaberi data restore`."""

import logging
import os
import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.common import EnvFile, Json, answer, load_config, opened

log = logging.getLogger(__name__)


def backup(
    out: Annotated[
        str, typer.Option(metavar="PATH", help="The archive, or a folder for a dated one.")
    ] = ".",
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Save the database, settings and trained models in one archive. The bot may be running."""
    from bot.storage.backup.making import back_up

    file = Path(out).expanduser()
    if file.is_dir() or out.endswith(("/", os.sep)):
        file /= time.strftime("oshaberi-%Y%m%d-%H%M%S.zip", time.gmtime())
    with opened(env_file) as (config, database):
        made = back_up(config, database, file)
    key, left_out = made.manifest.key_origin, made.manifest.left_out
    models = [*made.versions, *made.manifest.models]
    vectors = [str(each) for code in config.languages if (each := config.vectors_for(code))]
    answer(
        {"file": str(file), "key": key, "models": models, "left_out": left_out},
        _report(
            f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).",
            {"Models": models, "Secrets left out": left_out, "Vector files left out": vectors},
            f"It cannot be restored without the key, which is not in it but in {key}.\n"
            "Keep a copy of the key somewhere else.",
        ),
        as_json,
    )


def restore(
    archive: Annotated[Path, typer.Argument(help="A file that `data backup` made.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the database and retrained models here.")
    ] = False,
    ledger: Annotated[
        list[Path] | None,
        typer.Option(help="The original's forgotten.txt, if it is not in its place. Repeatable."),
    ] = None,
    as_json: Json = False,
    env_file: EnvFile = None,
) -> None:
    """Bring a backup into this installation, less those who have been forgotten since."""
    from bot.config import default_env_file
    from bot.storage.backup import restoring
    from bot.storage.log import timestamp

    config, path = load_config(env_file), env_file or default_env_file()
    done = restoring.restore(config, path, archive, ledger or [], overwrite=overwrite)
    if config.postgres_url and config.database_path.exists():
        log.warning(
            "%s is unused now, and /forget cannot reach it. Delete it.", config.database_path
        )
    when, models = timestamp(done.manifest.time), [*done.versions, *done.manifest.models]
    answer(
        {"time": when, "database": done.database, "models": models, "erased": done.people}
        | {"added": done.added, "overruled": done.overruled, "missing": done.missing},
        _report(
            f"Restored the backup of {when} into {done.database}.",
            {
                "Models": models,
                f"Settings added to {path}": done.added,
                "Settings that differ from the backup's, and stay": done.overruled,
                "Secrets to set again": done.missing,
            },
            f"People who have since been forgotten or opted out, and stay so: {done.people}.",
        ),
        as_json,
    )


def _report(first: str, lists: dict[str, list[str]], last: str) -> str:
    lines = [f"{label}: {', '.join(names)}." for label, names in lists.items() if names]
    return "\n".join([first, *lines, last])
