"""The `oshaberi` command, as a child process."""

import asyncio
import csv
import io
import os
import pty
import signal
import subprocess
import sys
import termios
import zipfile
from functools import partial
from pathlib import Path

from bot.config import Config, default_env_file
from nlp.chat import sources
from tests.harness import OSHABERI, failure, oshaberi, process, records, settled
from training.corpora import read_corpus

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


async def test_one_process_answers_both_platforms_with_real_weights(dc, tg, database, tmp_path):
    await asyncio.to_thread(sources.locate, SMALL_MODEL, "en")
    log = tmp_path / "log"
    async with process("run", log=log, OSHABERI_CHAT_MODEL=SMALL_MODEL) as child:
        async with asyncio.timeout(120):
            while "is ready" not in log.read_text():
                await asyncio.sleep(0.1)
        await dc.ready()
        dc.mention("What is the capital of France?")
        assert "Paris" in (await dc.reply()).text
        dc.slash("chat", {"text": "What is the capital of Italy?"}, by=dc.bob)
        assert "Rome" in (await dc.reply()).text
        tg.say("What is the capital of Japan?")
        assert "Tokyo" in (await tg.reply()).text
        await settled(database)
        assert "already running" in failure(await asyncio.to_thread(oshaberi, "run"))
    assert child.returncode == 0
    rows = records(oshaberi("data", "export"))
    assert [row["platform"] for row in rows] == ["discord", "discord", "telegram"]
    assert {(row["model"], row["language"], row["trainable"]) for row in rows} == {
        (SMALL_MODEL, "en", False)
    }
    assert dc.token not in log.read_text()
    assert tg.token not in log.read_text()


async def test_wrong_tokens_are_named_and_not_shown(dc, tg):
    wrong = {"OSHABERI_DISCORD_TOKEN": "hunter2", "OSHABERI_TELEGRAM_TOKEN": "1:hunter2"}
    result = await asyncio.to_thread(oshaberi, "run", **wrong)
    assert failure(result)
    assert all(f"refused {name}" in result.stderr for name in wrong)
    assert "hunter2" not in result.stderr


async def test_setup_checks_and_saves_tokens_and_doctor_agrees(dc, tg, monkeypatch):
    monkeypatch.delenv("OSHABERI_DISCORD_TOKEN")
    monkeypatch.delenv("OSHABERI_TELEGRAM_TOKEN")
    assert "Discord refused" in failure(await asyncio.to_thread(oshaberi, "setup", stdin="wrong\n"))
    default_env_file().write_text("# mine\nOSHABERI_TELEGRAM_TOKEN=\nOSHABERI_LANGUAGES=en\n")
    result = await asyncio.to_thread(oshaberi, "setup", stdin=f"{dc.token}\n {tg.token} \n")
    assert "oauth2/authorize" in result.stdout
    assert default_env_file().stat().st_mode & 0o777 == 0o600
    assert (
        default_env_file().read_text().startswith(f"# mine\nOSHABERI_TELEGRAM_TOKEN={tg.token}\n")
    )
    checks = records(await asyncio.to_thread(oshaberi, "doctor", "--json"))
    assert [each["check"] for each in checks if each["ok"]] == [
        "discord",
        "telegram",
        "device",
        "model en",
        "sentiment",
        "vectors",
        "key",
        "database",
    ]
    assert "@oshaberi_bot" in checks[1]["detail"]
    assert not Config.load().database_path.exists()


def test_doctor_says_what_to_mend(database, home):
    (home / "config/encryption.key").unlink()
    result = oshaberi("doctor", OSHABERI_CHAT_MODEL_JA="nobody/nothing", HF_HUB_OFFLINE="1")
    assert failure(result) == "To mend, as said above: model ja, key, database."
    assert "Run `oshaberi setup`. Until then, builtin answers." in result.stdout


def test_run_without_a_token_explains_and_opens_the_terminal_chat():
    result = oshaberi("run", stdin="/help\n")
    assert "BotFather" in result.stderr
    assert "/forget" in result.stdout


def test_chat_answers_every_line_with_the_network_off():
    lines = ["\ufeffhello\r", "", "こんにちは", "你好\0", "bad \udcff byte", "😀" * 4096, "/reset"]
    replies = records(oshaberi("chat", "--json", stdin="\n".join(lines), HF_HUB_OFFLINE="1"))
    assert [each["language"] for each in replies] == ["en", "en", "ja", "zh", "en", "en", "en"]
    assert [each["model"] for each in replies[:4]] == ["builtin", None, "builtin", "builtin"]
    assert all(each["reply"] and "went wrong" not in each["reply"] for each in replies)


def test_a_model_asked_for_by_name_has_no_stand_in(tmp_path):
    assert "There is no model at" in failure(oshaberi("chat", "--model", tmp_path, stdin="hi"))


def test_data_commands_never_create_a_database(home):
    assert "no database" in failure(oshaberi("data", "export"))
    assert "no database" in failure(oshaberi("data", "forget", "telegram", "1"))
    assert not home.exists()


def test_csv_export_is_private_safe_in_excel_and_reads_back(tmp_path):
    said, out = ["=1+1 is easy", "你好，世界", "'tis fine", "@home; -2"], tmp_path / "log.csv"
    oshaberi("chat", stdin="\n".join(said))
    assert oshaberi("data", "export", "--out", out).returncode == 0
    assert out.stat().st_mode & 0o777 == 0o600
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(out.read_text("utf-8-sig"))))
    assert [row["prompt"] for row in rows] == [
        "'=1+1 is easy",
        "你好，世界",
        "''tis fine",
        "'@home; -2",
    ]
    assert [turns[0] for turns in read_corpus(out).conversations] == said
    assert "erased: 4" in oshaberi("data", "forget", "terminal", "operator").stdout


def test_the_env_file_may_come_before_or_after_the_command(tmp_path):
    file = tmp_path / "mine.env"
    file.write_text("OSHABERI_TOP_P=2")
    assert "OSHABERI_TOP_P" in failure(oshaberi("--env-file", file, "data", "export"))
    assert "OSHABERI_TOP_P" in failure(oshaberi("data", "export", "--env-file", file))


def test_the_wheel_runs_from_any_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path / "site")
    assert (site / "migrations/versions/0001_first_format.py").exists()
    result = oshaberi("chat", "--json", stdin="hello", cwd=tmp_path, PYTHONPATH=str(site))
    assert records(result)[0]["model"] == "builtin"


def test_ctrl_c_leaves_the_terminal_as_it_was():
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    # A test run in the background inherits an ignored SIGINT, which no terminal has.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*OSHABERI, "chat"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, preexec_fn=listen) as child:
        shown = b""
        while b"you> " not in shown:
            shown += os.read(keyboard, 1000)
        child.send_signal(signal.SIGINT)
    assert child.returncode == 0
    assert termios.tcgetattr(terminal) == before
