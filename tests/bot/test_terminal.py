import io

from bot.adapters.terminal import TerminalAdapter
from bot.app import assemble, serve
from bot.config import Config
from bot.models import ChatModels, Piece


async def test_a_reply_is_shown_as_it_is_written_and_only_once(database, monkeypatch, capsys):
    shown = []

    async def reply(self, prompt, **_):
        for sentence in ("One shit.", " Two."):
            yield Piece(sentence, "model")
            shown.append(capsys.readouterr().out)

    monkeypatch.setattr(ChatModels, "reply", reply)
    monkeypatch.setattr("sys.stdin", io.StringIO("hello\n"))
    await serve(assemble(Config.load(), database), [TerminalAdapter()])
    assert [*shown, capsys.readouterr().out] == ["One ■■■.", " Two.", "\n"]
