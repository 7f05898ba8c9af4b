from sqlalchemy import select

from bot.storage.schema import CommandUse
from tests.harness import ask, running, settled


async def test_typed_text_a_replied_to_message_and_discords_menu(tg, dc):
    async with running(tg, dc) as database:
        typed = (await ask(tg, "/sentiment I love this wonderful day")).text
        assert typed.startswith("🙂 Positive (")
        assert "love" in typed or "wonderful" in typed
        gloomy = tg.say("今天太难过了，糟透了", by=tg.bob, chat=tg.group)
        assert "Negative" in (await ask(tg, "/sentiment", reply_to=gloomy)).text
        assert "Give me some text" in (await ask(tg, "/sentiment")).text
        sticker = tg.say(kind="sticker", chat=tg.group)
        assert "can't see any text" in (await ask(tg, "/sentiment", reply_to=sticker)).text

        dc.slash("sentiment", {"text": "会議は三時からです"}, locale="ja")
        own = await dc.reply()
        assert ("中立" in own.text, own.ephemeral) == (True, False)
        dc.menu("Sentiment", dc.say(f"{dc.alice.mention} this is awful <:sad:123>", by=dc.bob))
        anothers = await dc.reply()
        assert ("Negative" in anothers.text, anothers.ephemeral) == (True, True)

        assert await settled(database) == []
        names = database.call(lambda tx: set(tx.session.scalars(select(CommandUse.name))))
        assert names == {"sentiment"}


async def test_without_the_encoder_it_says_so_rather_than_guess(tg, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("OSHABERI_ENCODER_MODEL", str(tmp_path / "missing"))
    async with running(tg):
        assert "isn't available" in (await ask(tg, "/sentiment great")).text
    assert "No sentiment" in caplog.text
