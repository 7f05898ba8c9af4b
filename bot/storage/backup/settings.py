"""The settings that travel in a backup, and the operator's own models, which they name."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import SecretStr

from bot.config import PREFIX, Config
from bot.storage import versions
from nlp.atomic import replacing
from nlp.fetch import ADAPTER_CONFIG
from nlp.text.files import read_text

_OF_ONE_MACHINE = ("home", "database_url")
_CREDENTIALS = re.compile(r"(?<=://).*@|[?#].*")  # where an address can hold them
_NAMES_A_MODEL = re.compile(rf"{PREFIX}(CHAT_MODEL(_\w\w)?|ENCODER_MODEL|SENTIMENT_MODEL)")


def portable(config: Config) -> tuple[dict[str, str], list[str]]:
    """What has been set, with no secret in it; and the names of the settings that lost one."""
    values, left_out = {}, []
    for field, value in config:
        name = PREFIX + field.upper()
        if field not in config.model_fields_set or field in _OF_ONE_MACHINE:
            continue
        if isinstance(value, SecretStr):
            left_out.append(name)
            continue
        values[name] = text = ",".join(value) if isinstance(value, tuple) else str(value)
        if re.match(r"\w+://", text) and field != "privacy_url":  # which everyone is shown
            values[name], found = _CREDENTIALS.subn("", text)
            left_out += [name] if found else []
    return values, left_out


def as_lines(values: Mapping[str, str]) -> str:
    return "".join(
        f"{name}={json.dumps(text, ensure_ascii=False)}\n" for name, text in values.items()
    )


def own_models(config: Config) -> dict[str, Path]:
    """The folders of the models that are on this machine alone, by their names in the settings."""
    named = {text for name, text in portable(config)[0].items() if _NAMES_A_MODEL.fullmatch(name)}
    folders = {name: Path(name).expanduser().resolve() for name in sorted(named - {"builtin"})}
    return {
        name: folder
        for name, folder in folders.items()
        if any((folder / file).is_file() for file in ("config.json", ADAPTER_CONFIG))
        # A retrained version goes only with its row, which says whom it learnt from.
        and not folder.is_relative_to(versions.folder(config).resolve())
    }


def relocated(saved: Mapping[str, str], moved: Mapping[str, str]) -> dict[str, str]:
    """The saved settings that are still known, with models named by where they are now."""
    return {
        name: moved.get(text, text) if _NAMES_A_MODEL.fullmatch(name) else text
        for name, text in saved.items()
        if name.removeprefix(PREFIX).lower() in Config.model_fields
    }


def lacking(config: Config, saved: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, str]:
    """What is not set here, or still names a model by where it used to be."""
    own, _ = portable(config)
    return {
        name: text
        for name, text in wanted.items()
        if own.get(name) in (None, saved[name]) and own.get(name) != text
    }


def append(env_file: Path, values: Mapping[str, str], heading: str) -> None:
    """Of two lines for one setting the later counts, so the operator's own can stay as they are."""
    if not values:
        return
    before = read_text(env_file).rstrip() if env_file.exists() else ""
    env_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(env_file.resolve(), mode=0o600) as scratch:
        text = f"{before}\n\n# {heading}. These overrule any lines above.\n{as_lines(values)}"
        scratch.write_text(text.lstrip(), encoding="utf-8")
