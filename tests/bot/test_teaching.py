import pytest

from bot.commands import COMMANDS
from bot.storage.answers import MOST_WAITING_A_PERSON
from nlp.errors import OshaberiError
from tests.harness import ask, cli, running, settled, vote


@pytest.fixture
def no_encoder(monkeypatch, tmp_path):
    monkeypatch.setenv("OSHABERI_ENCODER_MODEL", str(tmp_path / "missing"))


@pytest.fixture
def admin(tg):
    async def say(text, chat=None):
        return await ask(tg, text, by=tg.admin, chat=chat or tg.group)

    return say


async def answer_to(tg, text, chat=None):
    return (await ask(tg, f"/chat {text}", chat=chat or tg.group)).text


async def test_an_answer_is_found_by_meaning_in_its_own_chat_alone(tg, bot, admin):
    await admin("/teach When does the shop open? = At nine.")
    for question in ("what time does the shop open", "商店几点开门？", "お店は何時に開きますか？"):
        assert await answer_to(tg, question) == "At nine."
    assert await answer_to(tg, "When does the shop close?") != "At nine."
    for elsewhere in (tg.add_group("other"), tg.dm(tg.alice)):
        assert await answer_to(tg, "When does the shop open?", elsewhere) != "At nine."
    await admin("/teach when does the shop open = At ten.")
    assert await answer_to(tg, "what time does the shop open") == "At ten."
    assert "removed" in (await admin("/unteach When does the shop open?")).text
    assert await answer_to(tg, "what time does the shop open") not in ("At nine.", "At ten.")


async def test_without_the_encoder_exact_wording_still_works(no_encoder, tg, bot, admin, caplog):
    await admin("/teach 营业时间？＝九点到五点")
    assert await answer_to(tg, "營業時間") == "九点到五点"
    assert await answer_to(tg, "你好") != "九点到五点"
    assert "exact wording only" in caplog.text


async def test_members_propose_within_a_cap_and_admins_decide(no_encoder, tg, bot, admin):
    for number in range(MOST_WAITING_A_PERSON):
        assert "approves it" in (await ask(tg, f"/teach q{number} = a{number}", chat=tg.group)).text
    assert "Too many" in (await ask(tg, "/teach one more = no", chat=tg.group)).text
    assert await answer_to(tg, "q0") != "a0"
    first = await admin("/review")
    assert "someone else" in await vote(tg, first, "Approve")
    tg.press(first, "Approve", by=tg.admin)
    tg.press(await tg.reply(), "Reject", by=tg.admin)
    third = await tg.reply()
    assert "Waiting for review: 3" in third.text
    assert (await answer_to(tg, "q0"), await answer_to(tg, "q1") == "a1") == ("a0", False)
    tg.group.statuses[tg.admin] = "member"
    assert "Only an admin" in await vote(tg, third, "Approve", by=tg.admin)


async def test_an_admin_cannot_touch_another_chats_answers(no_encoder, tg, bot, admin):
    await admin("/teach ours = live")
    await ask(tg, "/teach also ours = waiting", chat=tg.group)
    assert "no such answer" in (await ask(tg, "/unteach #1")).text
    assert "isn't waiting" in (await ask(tg, "/review approve 2")).text
    assert "No answers" in (await ask(tg, "/answers")).text


async def test_import_list_search_and_export(no_encoder, tg, bot, admin, tmp_path):
    where, file = f"telegram:chat:{tg.group.id}", tmp_path / "faq.csv"
    rows = [f"{number};回答{number};问题{number}是什么" for number in range(15)]
    file.write_text("\n".join(["常见问题", "编号;回答;问题", *rows, "15;=1+1;公式"]), "gb18030")
    assert where in (await admin("/settings")).text
    assert "16" in await cli("answers", "import", where, file)
    assert await answer_to(tg, "问题3是什么？") == "回答3"
    tg.press(await admin("/answers"), "More", by=tg.admin)
    assert (await tg.reply()).text.startswith("#13  问题12是什么 = 回答12")
    assert (await admin("/answers 公式")).text == "#16  公式 = =1+1"

    await cli("answers", "export", where, "--out", file)
    assert '"公式","\'=1+1"' in file.read_text("utf-8-sig")
    assert (await cli("answers", "import", where, file)).endswith(": 0.\n")
    file.write_text("question,answer\nfine,yes\nunanswered,\n")
    with pytest.raises(OshaberiError, match="line 3"):
        await cli("answers", "import", where, file)
    file.write_text("question,answer\nHours?,Nine\nhours,Ten\n")
    with pytest.raises(OshaberiError, match="line 3: line 2 answers the same"):
        await cli("answers", "import", where, file)
    assert await cli("answers", "list", "--json") == [{"name": where, "answers": 16}]


async def test_answers_consent_and_rules_follow_a_group_that_is_upgraded(
    no_encoder, tg, bot, admin
):
    group = tg.add_group("small", type="group")
    await admin("/teach ping = pong", group)
    await admin(f"/block {tg.bob.id}", group)
    await cli("access", "trust", f"telegram:chat:{group.id}")
    supergroup = tg.migrate(group)
    tg.say("/chat ping", by=tg.bob, chat=supergroup)
    assert await answer_to(tg, "ping", supergroup) == "pong"
    assert len(await settled(bot)) == 1
    assert str(supergroup.id) in await cli("access", "list")


async def test_a_discord_answer_is_for_its_server(no_encoder, dc):
    other = dc.add_guild("other")
    async with running(dc):
        dc.slash("teach", {"question": "a = b?", "answer": "yes"}, by=dc.admin)
        await dc.reply()
        for channel, fires in ((dc.add_thread("thread"), True), (other.channels[0], False)):
            dc.mention("a = b?", channel=channel)
            assert ((await dc.reply()).text == "yes") is fires


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("hours = 9 to 5", ["hours", "9 to 5"]),
        ("rules | https://a.example/?x=1", ["rules", "https://a.example/?x=1"]),
        ("is 1+1=2? = yes", ["is 1+1=2?", "yes"]),
        ("is a = b? => no", ["is a = b?", "no"]),
        ("営業時間は？＝九時から", ["営業時間は？", "九時から"]),
        ("the rules?\n1 = be kind\n2 → no spam", ["the rules?", "1 = be kind\n2 → no spam"]),
        ("reset? = Settings → Account", ["reset?", "Settings → Account"]),
        ("营业时间＝九点到五点\n周末休息", ["营业时间", "九点到五点\n周末休息"]),
        ("Price?=Tea | 3 euros", ["Price?", "Tea | 3 euros"]),
        ("1+1=2 = true", ["1+1=2", "true"]),
        ("ping=pong", ["ping", "pong"]),
        ("ping=>pong", ["ping", "pong"]),
        ("no separator", ["no separator"]),
    ],
)
def test_a_question_is_parted_from_its_answer(typed, parts):
    assert COMMANDS["teach"].split(typed) == parts
