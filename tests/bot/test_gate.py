from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import gate
from bot.adapters.discord import markup
from bot.adapters.telegram import TelegramAdapter
from bot.commands import COMMANDS
from bot.commands.definition import Command
from bot.messages import Button, File, Picture, Reply
from bot.wording import Text
from tests.harness import running

FAMILY = "👨‍👩‍👧"
PIECES = st.sampled_from(
    ["word", " ", "\n", "。", ". ", "*", "#", "@bob", "1. ", FAMILY, "猫", "https://a.b/_c"]
)


@pytest.mark.parametrize("dialect", [markup.DIALECT, TelegramAdapter.dialect])
@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=80).map("".join))
def test_parts_fit_and_lose_nothing(dialect, text):
    parts = list(gate.split(text, replace(dialect, limit=30)))
    assert "".join(parts) == text
    assert all(len(dialect.escape(part).encode("utf-16-le")) <= 60 for part in parts)
    assert sum(part.count(FAMILY) for part in parts) == text.count(FAMILY)


def test_splits_at_a_sentence_before_a_word():
    parts = gate.split("One two three four. Five six seven", replace(markup.DIALECT, limit=30))
    assert list(parts) == ["One two three four. ", "Five six seven"]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("||spoiler|| `code` ~~x~~", r"\|\|spoiler\|\| \`code\` \~\~x\~\~"),
        ("> quote\n -# small\n3. third", "\\> quote\n \\-# small\n3\\. third"),
        ("<t:0> <#1> \\*", r"\<t:0> \<#1> \\\*"),
        ("a - b > c #1 https://a.b/c_d_e", "a - b > c #1 https://a.b/c_d_e"),
    ],
)
def test_discord_markup_is_escaped(text, sent):
    assert markup.escape(text) == sent
    assert markup.unescape(sent) == text


@pytest.mark.parametrize("kind", [File, Picture])
async def test_a_new_command_is_one_definition(dc, tg, monkeypatch, kind):
    text, png = "😀" * 4096 + "end", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\0\0\0\0"

    async def handler(request):
        await request.send(Reply(text, kind("dot.png", png), (Button("Again", "/show"),)))

    monkeypatch.setitem(COMMANDS, "show", Command("show", Text("Show", "显示", "表示"), handler))
    async with running(dc, tg):
        dc.slash("show")
        tg.say("/show")
        for server, count in ((dc, 5), (tg, 4)):
            replies = await server.replies(count)
            assert "".join(reply.text or "" for reply in replies) == text
            assert replies[-1].files[0].data == png
            assert [len(reply.buttons) for reply in replies] == [0] * (count - 1) + [1]
        tg.say("/help")
        assert "/show — Show" in (await tg.reply()).text
