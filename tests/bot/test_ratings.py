from sqlalchemy import select

from bot.storage.schema import Vote
from tests.harness import ask, running, settled, vote


def votes(database):
    return sorted(database.call(lambda tx: list(tx.session.scalars(select(Vote.up)))))


async def test_one_vote_a_person_quietly_and_after_a_restart(tg):
    async with running(tg) as database:
        answer = await ask(tg, "/chat hello", chat=tg.group)
        await settled(database)
    assert len(answer.keyboard) == 1
    async with running(tg) as database:
        for person in (tg.alice, tg.alice, tg.bob):
            assert await vote(tg, answer, "👍", by=person) == "Thanks for the rating!"
        await tg.silence()
        assert votes(database) == [True, True]
        tg.press(answer, "👎", by=tg.bob)
        assert "better answer" in (await tg.reply()).text
        await vote(tg, answer, "👎", by=tg.bob)
        await tg.silence()
        assert votes(database) == [False, True]


async def test_a_members_better_answer_waits_for_an_admin(tg, bot):
    tg.press(await ask(tg, "/chat when is game night?", chat=tg.group), "👎", by=tg.bob)
    offer = await tg.reply()
    assert "approves it" in (await ask(tg, "Fridays at 8", by=tg.bob, reply_to=offer)).text
    proposal = await ask(tg, "/review", by=tg.admin, chat=tg.group)
    assert "Q: when is game night?\nA: Fridays at 8" in proposal.text
    tg.press(proposal, "Approve", by=tg.admin)
    await tg.reply()
    assert (await ask(tg, "/chat When is game night", chat=tg.group)).text == "Fridays at 8"


async def test_nobody_rates_or_corrects_what_they_could_not_see(tg, bot):
    await ask(tg, "a private question")
    for typed in ("/rate down 1", "/better #1 gotcha", "/better gotcha"):
        assert "can't find" in (await ask(tg, typed, by=tg.bob)).text
    forged = await ask(tg, "hello", by=tg.bob)
    forged.keyboard[0][0]["callback_data"] = "* /rate up 1"
    assert "can't find" in await vote(tg, forged, "👍")
    assert votes(bot) == []


async def test_admins_can_switch_the_buttons_off(tg, bot):
    earlier = await ask(tg, "hello")
    await ask(tg, "/settings ratings off")
    assert not (await ask(tg, "hello")).buttons
    assert "switched that off" in await vote(tg, earlier, "👍")


async def test_discord_takes_the_better_answer_in_a_form(dc):
    async with running(dc):
        dc.mention("when is game night?")
        answer = await dc.reply()
        dc.press(answer, "👍", by=dc.bob)
        assert (await dc.reply()).ephemeral
        dc.press(answer, "👎", by=dc.admin)
        offer = await dc.reply()
        assert offer.ephemeral
        await dc.fill_in(dc.press(offer, "Write a better answer"), "#3 on the list,\nFridays")
        assert "from now on" in (await dc.reply()).text
        dc.mention("when is game night?", channel=dc.add_channel("other"))
        assert (await dc.reply()).content == "\\#3 on the list,\nFridays"


async def test_stats_show_admins_their_own_chat_by_model(tg, bot):
    await ask(tg, "in private")
    assert "haven't answered" in (await ask(tg, "/stats", by=tg.admin, chat=tg.group)).text
    await ask(tg, "/teach ping = pong", by=tg.admin, chat=tg.group)
    for text in ("/chat ping", "/chat ping"):
        answer = await ask(tg, text, chat=tg.group)
    await vote(tg, answer, "👍")
    await ask(tg, "/chat " + "good morning " * 50, chat=tg.group)
    assert "Only an admin" in (await ask(tg, "/stats", chat=tg.group)).text
    tg.say("/stats", by=tg.admin, chat=tg.group)
    text, picture = await tg.replies(2)
    taught, builtin = text.text.splitlines()
    assert taught.startswith("taught: answered 2,") and taught.endswith("👍 1 👎 0")
    assert builtin.startswith("builtin: answered 1,")
    assert picture.files[0].data.startswith(b"\x89PNG")


async def test_better_in_reply_corrects_the_reply_that_it_answers(tg, bot):
    admin = {"by": tg.admin, "chat": tg.group}
    await ask(tg, "/chat hello", **admin)
    answer = await ask(tg, "/chat when do you open?", by=tg.bob, chat=tg.group)
    confirmation = await ask(tg, "/better At nine.", reply_to=answer, **admin)
    assert "which reply" in (await ask(tg, "/better x", reply_to=confirmation, **admin)).text
    assert (await ask(tg, "/answers", **admin)).text == "#1  when do you open? = At nine."


async def test_votes_are_no_flood(tg, monkeypatch):
    monkeypatch.setenv("OSHABERI_CHAT_RATE", "2")
    async with running(tg):
        answer = await ask(tg, "/chat hello", chat=tg.group)
        for person in (tg.alice, tg.bob, tg.admin):
            assert "Thanks" in await vote(tg, answer, "👍", by=person)
