"""The rules of docs/architecture.md about what may import what."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("module", "allowed"),
    [
        ("bot", "bot/"),
        ("training", ("training/", "bot/cli/")),
        ("discord", "bot/adapters/discord/"),
        ("telegram", "bot/adapters/telegram/"),
    ],
)
def test_who_imports(module, allowed):
    files = [
        file for package in ("bot", "nlp", "training") for file in (ROOT / package).rglob("*.py")
    ]
    users = [file.relative_to(ROOT).as_posix() for file in files if module in imports(file)]
    assert users
    assert [user for user in users if not user.startswith(allowed)] == []


def test_the_bot_connects_without_waiting_for_torch():
    check = "import sys, bot.cli, bot.app, bot.commands; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode == 0
