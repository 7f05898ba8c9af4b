"""What `doctor` and `setup` check. Each check says what it found, or raises what to mend."""

import asyncio
import os

from bot.config import Config
from bot.storage.key import key_path, load_key
from bot.storage.opening import integrity, open_database
from nlp.chat import sources
from nlp.errors import OshaberiError
from nlp.fetch import model_folder
from nlp.text.language import Language


def discord(config: Config) -> str:
    if not config.discord_token:
        return "no token, so it is off"
    from bot.adapters.discord import check_token

    return asyncio.run(check_token(config))


def telegram(config: Config) -> str:
    if not config.telegram_token:
        return "no token, so it is off"
    from bot.adapters.telegram import check_token

    return asyncio.run(check_token(config))


def device(config: Config) -> str:
    from nlp.device import fast_dtype, pick_device

    chosen = pick_device(config.device)
    return f"{chosen}, in {str(fast_dtype(chosen)).removeprefix('torch.')}"


def model(config: Config, language: Language) -> str:
    name = config.model_for(language)
    try:
        sources.load(name, language, config.device, download=False)
    except OshaberiError as error:
        raise OshaberiError(sources.with_stand_in(name, error)) from error
    return name


def vectors(config: Config) -> str:
    files = {code: config.vectors_for(code) for code in config.languages}
    for code, file in files.items():
        if file and not file.is_file():
            raise OshaberiError(f"There is no file {file}. Check OSHABERI_VECTORS_{code.upper()}.")
    if not all(files.values()):
        model_folder(config.encoder_model, download=False)
    return ", ".join(dict.fromkeys(str(file or config.encoder_model) for file in files.values()))


def key(config: Config) -> str:
    path = key_path(config)
    if not (config.encryption_key or path.exists() or config.database_path.exists()):
        return f"none yet; the first run makes {path}"
    origin = load_key(config, create=False).origin
    if not config.encryption_key and os.name == "posix" and path.stat().st_mode & 0o077:
        raise OshaberiError(f"Others can read {path}. Run `chmod 600` on it.")
    return origin


def database(config: Config) -> str:
    path = config.database_path
    if not path.exists():
        return f"none yet; the first run makes {path}"
    with open_database(config, create=False):
        if (verdict := integrity(path)) != "ok":
            raise OshaberiError(f"{path} is damaged ({verdict.splitlines()[-1]}). Restore a copy.")
    return str(path)
