"""What is the same on every platform, driven through Telegram."""

import threading

import pytest

from bot import models
from bot.messages import Event, Place
from bot.storage import entries
from nlp.chat import sources
from nlp.chat.transformer.chat import TransformerChat
from nlp.text.language import is_traditional
from tests.harness import running, settled


async def ask(tg, text, **options):
    tg.say(text, **options)
    return (await tg.reply()).text


async def test_context_survives_a_restart_until_reset(tg, prompts):
    async with running(tg) as database:
        first = await ask(tg, "I have a cat")
        await settled(database)
    async with running(tg) as database:
        await ask(tg, "she is black")
        await ask(tg, "hello", by=tg.bob)
        await ask(tg, "/reset")
        await ask(tg, "good morning")
        assert len(await settled(database)) == 4
    assert [each.history for each in prompts] == [(), (("I have a cat", first),), (), ()]


async def test_one_persons_messages_are_answered_in_order(tg):
    texts = [f"I have {count} cats" for count in range(2, 8)]
    async with running(tg) as database:
        for text in texts:
            tg.say(text)
        await tg.replies(len(texts))
        assert [row.prompt for row in await settled(database)] == texts


async def test_what_a_crash_left_in_the_inbox_is_answered(tg, database):
    place = Place("telegram", str(tg.dm().id), private=True)
    database.call(
        entries.store, Event("1", place, str(tg.alice.id), "hello", handle={"message": "1"})
    )
    async with running(tg):
        assert (await tg.reply()).chat is tg.dm()


async def test_the_language_goes_by_script_and_then_by_the_speaker(tg):
    yuki = tg.add_user("yuki", language="ja")
    async with running(tg) as database:
        await ask(tg, "了解", by=yuki)
        for text in ("今天天气真好", "了解", "こんにちは", "大丈夫", "hello"):
            await ask(tg, text)
        assert [row.language for row in await settled(database)] == [
            "ja",
            "zh",
            "zh",
            "ja",
            "ja",
            "en",
        ]


async def test_traditional_chinese_is_answered_in_traditional_script(tg, prompts):
    async with running(tg):
        assert is_traditional(await ask(tg, "請問你是機器人嗎？"))
        assert "說" in await ask(tg, "/privacy")
    assert prompts[0].text == "请问你是机器人吗？"


async def test_a_chosen_language_outranks_the_chats(tg):
    async with running(tg):
        await ask(tg, "/settings language zh", by=tg.admin, chat=tg.group)
        assert "查看命令列表" in await ask(tg, "/help", chat=tg.group)
        tg.say("/language")
        tg.press(await tg.reply(), "日本語")
        assert "日本語にしました" in (await tg.reply()).text
        assert "コマンドの一覧" in await ask(tg, "/help", chat=tg.group)


async def test_a_language_that_is_off_is_declined(tg, monkeypatch):
    monkeypatch.setenv("OSHABERI_LANGUAGES", "en")
    async with running(tg):
        assert "English" in await ask(tg, "こんにちは")


async def test_bad_input_gets_a_sensible_answer(tg, prompts):
    async with running(tg):
        for typed, expected in [
            ("/chat", "/chat <text>"),
            ("/nonsense", "don't know that command"),
            ("/language klingon", "auto|en|zh|zh-tw|ja"),
            ("/settings answer sometimes", "addressed, always, never"),
            ("/settings colour red", "answer, language, persona, chat"),
            ("/settings server chat off", "isn't part of a server"),
            ("/settings persona " + "x" * 1001, "1000 characters"),
            ("\0", "only read text"),
        ]:
            assert expected in await ask(tg, typed)
        assert "only read text" in await ask(tg, "", kind="sticker")
        assert "went wrong" not in await ask(tg, "😀" * 2048)
        assert "went wrong" not in await ask(tg, "こん\0にちは")
    assert prompts[-1].text == "こんにちは"


async def test_a_fault_is_logged_and_never_shown(tg, monkeypatch, caplog):
    def broken(*_):
        raise RuntimeError("tensor of doom")

    monkeypatch.setattr(TransformerChat, "_read", broken)
    async with running(tg):
        assert await ask(tg, "hello") == "Something went wrong on my side. Please try again."
        assert "/chat" in await ask(tg, "/help")
    assert "tensor of doom" in caplog.text


async def test_builtin_stands_in_for_a_model_that_cannot_be_had(tg, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("OSHABERI_CHAT_MODEL", str(tmp_path / "gone"))
    async with running(tg) as database:
        await ask(tg, "hello")
        await ask(tg, "こんにちは")
        assert [row.model for row in await settled(database)] == ["builtin", "builtin"]
    assert caplog.text.count("builtin answers") == 1


async def test_builtin_stands_in_while_a_model_loads(tg, monkeypatch):
    folder, locate, arrived = (
        str(sources.locate("builtin", "en")),
        sources.locate,
        threading.Event(),
    )

    def slow(name, *arguments, **options):
        assert name == "builtin" or arrived.wait(60)
        return locate(name, *arguments, **options)

    monkeypatch.setattr(sources, "locate", slow)
    monkeypatch.setenv("OSHABERI_CHAT_MODEL", folder)
    monkeypatch.setattr(models, "LOADING_GRACE_SECONDS", 0)
    async with running(tg) as database:
        await ask(tg, "hello")
        arrived.set()
        monkeypatch.setattr(models, "LOADING_GRACE_SECONDS", 120)
        await ask(tg, "hello")
        assert [row.model for row in await settled(database)] == ["builtin", folder]


@pytest.mark.parametrize("confirm", ["typed", "pressed"])
async def test_forget_covers_every_chat_of_that_person_alone(tg, confirm):
    async with running(tg) as database:
        await ask(tg, "/settings persona a cat")
        await ask(tg, "my secret")
        await ask(tg, "/chat in the group", chat=tg.group)
        await ask(tg, "bob here", by=tg.bob)
        tg.say("/forget")
        question = await tg.reply()
        assert len(await settled(database)) == 3
        tg.say("/forget confirm") if confirm == "typed" else tg.press(question, "Erase my data")
        assert "erased: 2" in (await tg.reply()).text
        assert [row.prompt for row in await settled(database)] == ["bob here"]
        assert "persona = default" in await ask(tg, "/settings")


async def test_a_reply_being_written_is_dropped_by_forget(tg, monkeypatch):
    forgotten, read = threading.Event(), TransformerChat._read

    def slow(self, text):
        assert forgotten.wait(60)
        return read(self, text)

    monkeypatch.setattr(TransformerChat, "_read", slow)
    async with running(tg) as database:
        tg.mention("my secret")
        await tg.called("sendChatAction")
        await ask(tg, "/forget confirm")
        forgotten.set()
        tg.say("/help", chat=tg.group)  # in the same conversation, so it comes after the recording
        assert "/chat" in (await tg.reply()).text
        assert await settled(database) == []


async def test_an_english_aside_does_not_turn_a_japanese_speaker_chinese(tg):
    async with running(tg) as database:
        for text in ("こんにちは", "thank you", "了解"):
            await ask(tg, text)
        assert [row.language for row in await settled(database)] == ["ja", "en", "ja"]
