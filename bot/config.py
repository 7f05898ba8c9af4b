"""The operator's settings, from the environment and then from one `.env` file."""

import difflib
import io
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
import regex
from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
)

from nlp.chat.model import Decoding
from nlp.errors import OshaberiError
from nlp.text.files import read_text
from nlp.text.language import LANGUAGES, Language

log = logging.getLogger(__name__)

PREFIX = "OSHABERI_"
ENV_FILE = f"{PREFIX}ENV_FILE"
DEFAULT_CHAT_MODELS: dict[Language, str] = {
    "en": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "zh": "Qwen/Qwen2.5-0.5B-Instruct",
    "ja": "Qwen/Qwen2.5-0.5B-Instruct",
}


def _matching(pattern: str, expected: str) -> BeforeValidator:
    def check(value: str) -> str:
        if not regex.fullmatch(pattern, value):
            raise ValueError(f"should be {expected}")
        return value

    return BeforeValidator(check)


def _phrases(value: str) -> list[str]:
    return [each.strip() for each in regex.split(r"[,;、，；\n]", value) if each.strip()]


def _codes(value: str) -> list[str]:
    return list(dict.fromkeys(regex.findall(r"[^\s,;、，]+", value.lower())))


_TRIM_SLASH = AfterValidator(lambda url: url.rstrip("/"))
WebUrl = Annotated[str, _matching(r"https?://\S+", "an http:// or https:// address"), _TRIM_SLASH]
SocketUrl = Annotated[str, _matching(r"wss?://\S+", "a ws:// or wss:// address")]
Token = Annotated[SecretStr, _matching(r"[A-Za-z0-9_.:-]+", "the token alone, with no spaces")]
Key = Annotated[SecretStr, _matching(r"[A-Za-z0-9_-]{43}=", "the 44 characters of a key file")]
Device = Annotated[str, _matching(r"auto|cpu|cuda(:\d+)?", "auto, cpu, cuda or cuda:N")]
Phrases = Annotated[tuple[str, ...], BeforeValidator(_phrases)]
ChatId = Annotated[str, _matching(r"(discord|telegram):-?\d+", "discord:ID or telegram:ID")]
# A password with a bare @ or / would be read in part as the host, which error messages quote.
_POSTGRES_URL = r"postgres(ql)?(\+psycopg)?://([^@/]*@)?([\w.-]*|\[[\w:.]+\])(:\d+)?([/?][^@]*)?"
DatabaseUrl = Annotated[
    SecretStr,
    _matching(
        rf"sqlite:///[^:?][^?]*|{_POSTGRES_URL}",
        "sqlite:/// and a file's path, or postgresql://USER:PASSWORD@HOST/NAME "
        "with %40 for any @ in the password and %2F for any /",
    ),
]


@dataclass(frozen=True)
class Folders:
    config: Path
    data: Path
    cache: Path

    @classmethod
    def under(cls, home: Path | None) -> Self:
        if home:
            return cls(*(home.expanduser() / name for name in ("config", "data", "cache")))
        usual = platformdirs.PlatformDirs("oshaberi", appauthor=False)
        config, data = usual.user_config_path, usual.user_data_path
        if config == data:  # so they are on macOS and Windows, and the key must stay apart
            config, data = config / "config", data / "data"
        return cls(config, data, usual.user_cache_path)


class Config(BaseModel, frozen=True, hide_input_in_errors=True):
    """Each field is a setting, in upper case after `OSHABERI_`. `.env.example` explains them."""

    discord_token: Token | None = None
    discord_message_content: bool = False
    discord_training_permitted: bool = False
    discord_api_url: WebUrl = "https://discord.com/api/v10"
    discord_gateway_url: SocketUrl = "wss://gateway.discord.gg/"
    telegram_token: Token | None = None
    telegram_api_url: WebUrl = "https://api.telegram.org"

    languages: Annotated[tuple[Language, ...], BeforeValidator(_codes), Field(min_length=1)] = (
        LANGUAGES
    )
    device: Device = "auto"
    chat_model: str | None = None
    chat_model_en: str | None = None
    chat_model_zh: str | None = None
    chat_model_ja: str | None = None
    chat_server_model: str | None = None
    chat_server_key: SecretStr | None = None
    chat_server_timeout: float = Field(60, gt=0, le=600)
    max_tokens: int = Field(Decoding.max_tokens, ge=1, le=2048)
    context_tokens: int = Field(Decoding.context_tokens, ge=16, le=32_768)
    temperature: float = Field(Decoding.temperature, ge=0, le=2)
    top_p: float = Field(Decoding.top_p, gt=0, le=1)

    encoder_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    sentiment_model: str = "builtin"
    vectors_en: Path | None = None
    vectors_zh: Path | None = None
    vectors_ja: Path | None = None

    person_rate: int = Field(30, ge=1)
    chat_rate: int = Field(90, ge=1)
    queue_limit: int = Field(200, ge=2)
    burst_seconds: float = Field(0.7, ge=0, le=5)
    word_filter: bool = True
    filter_words: Phrases = ()
    filter_exceptions: Phrases = ()
    alert_chat: ChatId | None = None

    home: Path | None = None
    database_url: DatabaseUrl | None = None
    encryption_key: Key | None = None
    retention_days: int = Field(30, ge=1, le=36_500)
    privacy_url: WebUrl | None = None

    @classmethod
    def load(cls, env_file: Path | None = None) -> Self:
        path = env_file or default_env_file()
        return cls.parse((read_env_file(path) if env_file or path.exists() else {}) | environment())

    @classmethod
    def parse(cls, values: dict[str, str]) -> Self:
        known = [PREFIX + name.upper() for name in cls.model_fields]
        for name in sorted(values.keys() - {*known, ENV_FILE}):
            if close := difflib.get_close_matches(name, known, n=1, cutoff=0.85):
                raise OshaberiError(f"{name} is not a setting. Did you mean {close[0]}?")
            log.warning("%s is not a setting, and is ignored. See .env.example.", name)
        try:
            return cls.model_validate(
                {k.removeprefix(PREFIX).lower(): v for k, v in values.items()}
            )
        except ValidationError as error:
            raise OshaberiError(_explain(error.errors()[0])) from None

    @property
    def folders(self) -> Folders:
        return Folders.under(self.home)

    @property
    def postgres_url(self) -> str | None:
        url = self.database_url.get_secret_value() if self.database_url else ""
        return url if url.startswith("postgres") else None

    @property
    def database_path(self) -> Path:
        """The SQLite file. With PostgreSQL, where it would be."""
        if self.database_url is None or self.postgres_url:
            return self.folders.data / "oshaberi.db"
        return Path(self.database_url.get_secret_value().removeprefix("sqlite:///")).expanduser()

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.max_tokens, self.context_tokens, self.temperature, self.top_p)

    @property
    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    def model_for(self, language: Language) -> str:
        own = {"en": self.chat_model_en, "zh": self.chat_model_zh, "ja": self.chat_model_ja}
        return own[language] or self.chat_model or DEFAULT_CHAT_MODELS[language]

    def vectors_for(self, language: Language) -> Path | None:
        file = {"en": self.vectors_en, "zh": self.vectors_zh, "ja": self.vectors_ja}[language]
        return file and file.expanduser()


def environment() -> dict[str, str]:
    ours = {name: value.strip() for name, value in os.environ.items() if name.startswith(PREFIX)}
    return {name: value for name, value in ours.items() if value}


def default_env_file() -> Path:
    home = environment().get(f"{PREFIX}HOME")
    return Folders.under(Path(home) if home else None).config / ".env"


def read_env_file(path: Path) -> dict[str, str]:
    """Our settings in a file, less the blank ones. Errors never quote a line: it may be a token."""
    values = {}
    for line in parse_stream(io.StringIO(read_text(path))):
        blank_lines = regex.match(r"\s*", line.original.string)[0].count("\n")  # type: ignore[index]
        where = f"{path}, line {line.original.line + blank_lines}"
        if line.error or (line.key and line.value is None):
            raise OshaberiError(f"{where} is not a setting. Write it as NAME=value.")
        name, value = (line.key or "").upper(), (line.value or "").strip()
        if value and name.startswith(PREFIX):
            values[name] = value
        elif value and name.lower() in Config.model_fields:
            log.warning("%s: %s is ignored. If it is ours, write %s.", where, name, PREFIX + name)
    return values


def _explain(problem: Any) -> str:
    name = PREFIX + str(problem["loc"][0]).upper()
    rule = regex.sub(r"^(Value error, |Input |Value |Tuple )", "", problem["msg"])
    return f"{name} {rule}. Correct it, or leave it blank."
