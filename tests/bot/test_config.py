import re
from pathlib import Path

import pytest

from bot import logs
from bot.config import PREFIX, Config
from nlp.errors import OshaberiError

EXAMPLE = Path(__file__).parents[2] / ".env.example"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    return Config.load(tmp_path / ".env")


def test_the_example_lists_every_setting_and_changes_none():
    listed = re.findall(rf"^{PREFIX}(\w+)=$", EXAMPLE.read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Config.model_fields)
    assert Config.load(EXAMPLE) == Config.load()


def test_the_environment_wins_unless_it_is_blank(tmp_path, monkeypatch):
    monkeypatch.setenv("OSHABERI_MAX_TOKENS", "10")
    monkeypatch.setenv("OSHABERI_DEVICE", " ")
    config = load(tmp_path, "OSHABERI_MAX_TOKENS=20\nOSHABERI_DEVICE=cpu")
    assert (config.max_tokens, config.device) == (10, "cpu")


def test_other_programs_settings_are_not_picked_up(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("DATABASE_URL", "postgresql://theirs")
    config = load(tmp_path, "DISCORD_TOKEN=theirs")
    assert config.database_url is config.discord_token is None
    assert "write OSHABERI_DISCORD_TOKEN" in caplog.text


def test_a_languages_own_model_overrules_the_common_one(tmp_path):
    config = load(tmp_path, "OSHABERI_CHAT_MODEL_JA=mine")
    assert [config.model_for(code) for code in config.languages] == ["builtin", "builtin", "mine"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_a_file_as_people_save_it(tmp_path, encoding):
    text = 'OSHABERI_LANGUAGES = "JA、 en"  # 日本語を先にします\r\nexport OSHABERI_TOP_P=0.5 \r\n'
    config = load(tmp_path, text, encoding)
    assert (config.languages, config.top_p) == (("ja", "en"), 0.5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("OSHABERI_TELEGRAM_TOKN=hunter2", "Did you mean OSHABERI_TELEGRAM_TOKEN?"),
        ("OSHABERI_TELEGRAM_TOKEN=my hunter2", "OSHABERI_TELEGRAM_TOKEN should be the token alone"),
        ("OSHABERI_ENCRYPTION_KEY=hunter2", "OSHABERI_ENCRYPTION_KEY should be the 44"),
        ("OSHABERI_DATABASE_URL=mysql://me:hunter2@db", "OSHABERI_DATABASE_URL should be sqlite"),
        ("OSHABERI_MAX_TOKENS=lots", "OSHABERI_MAX_TOKENS should be a valid integer"),
        ("OSHABERI_LANGUAGES=en,fr", "OSHABERI_LANGUAGES should be 'en', 'zh' or 'ja'"),
        ("OSHABERI_DEVICE=gpu", "OSHABERI_DEVICE should be auto, cpu"),
        ("# token\n\n\nhunter2", "line 4 is not a setting"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, line, message):
    with pytest.raises(OshaberiError, match=re.escape(message)) as caught:
        load(tmp_path, line)
    assert "hunter2" not in str(caught.value)


def test_tokens_are_redacted():
    logs.hide(["12:short"])
    assert logs.redact("POST /bot12:short/getMe 12%3Ashort") == "POST /bot[secret]/getMe [secret]"
    assert logs.redact("/webhooks/1/aW50.ZXJh/messages") == "/webhooks/1/[secret]/messages"
