"""The encryption key: where it lives, and what it does."""

import hmac
from pathlib import Path

from cryptography.fernet import Fernet
from filelock import FileLock

from bot.config import Config
from nlp.atomic import replacing
from nlp.errors import OshaberiError


class Key:
    def __init__(self, secret: bytes, origin: str) -> None:
        self._fernet = Fernet(secret)
        self._digest_key = hmac.digest(secret, b"digest", "sha256")
        self.origin = origin

    def seal(self, content: str | bytes) -> bytes:
        return self._fernet.encrypt(content.encode() if isinstance(content, str) else content)

    def open(self, sealed: bytes) -> str:
        return self.open_bytes(sealed).decode()

    def open_bytes(self, sealed: bytes) -> bytes:
        return self._fernet.decrypt(sealed)

    def digest(self, text: str) -> str:
        """A name for `text` that says nothing about it to anyone without the key."""
        return hmac.digest(self._digest_key, text.encode(), "sha256").hex()[:32]


def key_path(config: Config) -> Path:
    return config.folders.config / "encryption.key"


def load_key(config: Config, *, create: bool) -> Key:
    """The key from the settings or the key file. Only a new database may have one made."""
    if config.encryption_key:
        return Key(config.encryption_key.get_secret_value().encode(), "OSHABERI_ENCRYPTION_KEY")
    path = key_path(config)
    if create:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with replacing(path, mode=0o600) as scratch:
                    scratch.write_bytes(Fernet.generate_key() + b"\n")
    try:
        return Key(path.read_text(encoding="utf-8-sig").strip().encode(), str(path))
    except FileNotFoundError:
        raise OshaberiError(
            f"The key to the database is missing. "
            f"Put it back at {path}, or set OSHABERI_ENCRYPTION_KEY."
        ) from None
    except ValueError:
        raise OshaberiError(f"{path} does not hold a key. Put the original file back.") from None
