"""What `doctor` and `setup` check. Each check says what it found, or raises what to mend."""

import asyncio
import os
from contextlib import closing
from typing import TYPE_CHECKING

from bot.config import Config
from bot.reader import Reader
from bot.shelf import load_model
from bot.storage.key import key_path, load_key
from bot.storage.opening import backend_for, integrity, open_database, read_stamp
from nlp.chat import sources
from nlp.chat.model import shown
from nlp.errors import OshaberiError
from nlp.fetch import model_folder
from nlp.sentiment import sources as sentiment_sources
from nlp.text.language import Language

if TYPE_CHECKING:
    from nlp.encoder import Encoder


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
        load_model(config, name, language, download=False)
    except OshaberiError as error:
        raise OshaberiError(sources.with_stand_in(name, error)) from error
    return shown(name)


def sentiment(config: Config) -> str:
    reader = Reader(config)

    def encoder() -> "Encoder":
        model_folder(config.encoder_model, download=False)
        return reader.encoder()

    sentiment_sources.load(config.sentiment_model, encoder, config.device)
    return config.sentiment_model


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
    if not (config.encryption_key or path.exists() or _has_database(config)):
        return f"none yet; the first run makes {path}"
    origin = load_key(config, create=False).origin
    if not config.encryption_key and os.name == "posix" and path.stat().st_mode & 0o077:
        raise OshaberiError(f"Others can read {path}. Run `chmod 600` on it.")
    return origin


def database(config: Config) -> str:
    name = backend_for(config).name
    if not _has_database(config):
        return f"none yet; the first run {'fills' if config.postgres_url else 'makes'} {name}"
    with open_database(config, create=False):
        if not config.postgres_url and (verdict := integrity(config.database_path)) != "ok":
            raise OshaberiError(
                f"{name} is damaged ({verdict.splitlines()[-1]}). "
                "Move it away and restore a backup."
            )
    return name


def _has_database(config: Config) -> bool:
    with closing(backend_for(config)) as backend:
        return read_stamp(backend) is not None
