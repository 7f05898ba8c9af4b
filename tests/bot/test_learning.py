"""From consent to a better model, and back again."""

import itertools
import json
import signal
import time

import pytest
from sqlalchemy import update

from bot import upkeep
from bot.config import Config
from bot.messages import Event, Place
from bot.storage import answers, consent, entries, erasure, exchanges, material, versions, votes
from bot.storage.answers import Lesson
from bot.storage.exchanges import Written
from bot.storage.preferences import Scope
from bot.storage.schema import Answer, Exchange, Version
from nlp.chat.model import Turn
from nlp.errors import OshaberiError
from tests.corrections import CORRECTIONS
from tests.harness import ask, cli, eventually, logged, opt_in, process, running, vote
from training.retrain import trial

QUESTION = "when does the gym open?"
CHAT = Place("telegram", "-1")
_ids = itertools.count()


def entry_from(tx, author, place=CHAT):
    entry = entries.store(tx, Event(str(next(_ids)), place, author))
    entries.end(tx, entry, "answered")
    return entry


def agree(tx, author):
    consent.give(tx, entry_from(tx, author))


def exchange(tx, author, prompt, reply="A reply.", *, up=None):
    entry = entry_from(tx, author)
    number = exchanges.record(tx, Config.load(), entry, prompt, Written(reply, "builtin"), "en")
    if up is not None:
        votes.cast(tx, entry.event, number, up=up)
    return number


def correct(tx, asker, author, prompt, answer, *, live=True):
    number = exchange(tx, asker, prompt, up=False)
    trainable = consent.covers(tx, Config.load(), entry_from(tx, author))
    lesson = Lesson(prompt, answer, author, asker, number, trainable)
    answers.add(tx, Scope.group_chat("telegram", CHAT.chat), lesson, live=live)


def made(database, *sources, promote=True):
    """A version with a folder and a report, though with no weights."""
    config = Config.load()
    with versions.training_lock(config):
        version = database.call(versions.begin, config, "en", sources)
        version.folder.mkdir(parents=True)
        version.report.parent.mkdir(exist_ok=True)
        version.report.touch()
        database.call(versions.conclude, config, version, "Better.", promote=promote)
    return version


def serving(database):
    folder = database.call(versions.serving, Config.load(), "en")
    return folder and folder.name


@pytest.fixture
def corpus(tmp_path):
    file = tmp_path / "mine.jsonl"
    file.write_text("".join(json.dumps({"prompt": p, "reply": r}) + "\n" for p, r in CORRECTIONS))
    return file


async def test_the_whole_loop(tg, dc, monkeypatch, home, tmp_path):
    for name in ("PERSON_RATE", "CHAT_RATE"):
        monkeypatch.setenv(f"OSHABERI_{name}", "1000")
    monkeypatch.setenv("OSHABERI_ENCODER_MODEL", str(tmp_path / "not needed"))
    trained_on, run_trial = [], trial.run_trial

    def spy(examples, **options):
        trained_on.extend((each.prompt, each.reply) for each in examples)
        return run_trial(examples, **options)

    async def correct(prompt, answer, **who):
        tg.press(await ask(tg, f"/chat {prompt}", **who), "👎", by=who["by"])
        await ask(tg, answer, reply_to=await tg.reply(), **who)

    async def answer_elsewhere():
        return (await ask(tg, QUESTION, by=tg.owner)).text

    monkeypatch.setattr(trial, "run_trial", spy)
    async with running(tg, dc) as database:
        before, admin = await answer_elsewhere(), {"by": tg.admin, "chat": tg.group}
        await opt_in(tg, **admin)
        for prompt, answer in CORRECTIONS:
            await correct(prompt, answer, **admin)

        await correct("no consent", "so never learnt", by=tg.bob, chat=tg.group)
        own_group = {"by": tg.owner, "chat": tg.add_group("anyone's own")}
        await opt_in(tg, **own_group)
        await correct("not trusted", "so not accepted", **own_group)
        await vote(tg, await ask(tg, "/chat not trusted either", **own_group), "👍", by=tg.owner)
        dc.mention("from Discord", by=dc.admin)
        await dc.reply()
        dc.slash("better", {"answer": "so forbidden"}, by=dc.admin)
        await dc.reply()
        await cli("access", "trust", f"discord:server:{dc.guild.id}")

        with pytest.raises(OshaberiError, match="needs 50 examples and has 0"):
            await cli("retrain")
        waiting = await cli("data", "review", "--json")
        assert len(waiting) == len(CORRECTIONS) + 2
        ours = [each["id"] for each in waiting if each["chat"].endswith(str(tg.group.id))]
        await cli("data", "review", *(f"--accept={each}" for each in ours))
        [outcome] = await cli("retrain", "--json")
        assert outcome["promoted"], outcome
        assert sorted(trained_on) == sorted(CORRECTIONS)
        report = home / "data/reports/en-1.html"
        assert "Climb on" in report.read_text()

        while (after := await answer_elsewhere()) == before:  # the old one answers meanwhile
            assert len(tg.sent) < 1000
        assert "Climb on" in after
        assert logged(database)[-1].model == "en-1"
        await cli("models", "rollback")
        assert await answer_elsewhere() == before
        await cli("models", "use", "en-1")

        await ask(tg, "/forget confirm", by=tg.admin)
        assert not report.exists()
        await eventually(lambda: not (home / "data/versions/en-1").exists())
        assert await answer_elsewhere() == before
        assert {each["version"] for each in await cli("models", "list", "--json")} == {"base"}


async def test_what_is_in_what_is_out_and_why(database):
    for author in ("1", "2"):
        database.call(agree, author)
    database.call(correct, "1", "2", "both agree", "Ask Bob. He is bob@example.com.")
    database.call(correct, "1", "3", "the corrector has not", "Out.")
    database.call(correct, "3", "1", "the asker has not", "Out.")
    database.call(exchange, "1", "liked", up=True)
    database.call(exchange, "2", "liked", up=True)
    database.call(exchange, "1", "fuck this", up=True)
    database.call(exchange, "1", "not rated")
    rejected = database.call(exchange, "1", "a trusted chat, but rejected", up=True)
    assert not any(each["in"] for each in await cli("retrain", "--dry-run", "--json"))

    await cli("access", "trust", "telegram:chat:-1")
    await cli("data", "review", "--reject", f"reply-{rejected}")
    rows = await cli("retrain", "--dry-run", "--json")
    taken = {each["prompt"]: each["reply"] for each in rows if each["in"]}
    assert taken.keys() == {"both agree", "liked"}
    assert "example.com" not in taken["both agree"]
    assert {each["reason"]: each.get("count") for each in rows if not each["in"]} == {
        "not trainable (no consent, from Discord, or a taught answer)": 1,
        "a correction without the consent of both people": 2,
        "not rated": 1,
        "voted down": None,
        "duplicate": None,
        "abusive": None,
        "rejected in `data review`": None,
    }
    corpus = await cli("data", "export", "--trainable", "--json")
    assert [each["model"] for each in corpus[:2]] == ["correction", "builtin"]
    assert "Out." not in {each["reply"] for each in corpus}


async def test_trust_stops_at_proposals_the_blocked_and_exports(database, tmp_path):
    for author in ("1", "2"):
        database.call(agree, author)
    database.call(correct, "1", "1", "proposed", "Not approved.", live=False)
    database.call(exchange, "2", "from the blocked", up=True)
    await cli("access", "trust", "telegram:chat:-1")
    await cli("access", "block", "telegram:person:2")
    assert not any(each["in"] for each in await cli("retrain", "--dry-run", "--json"))
    for file in (tmp_path / "log.jsonl", tmp_path / "log.csv"):
        await cli("data", "export", "--trainable", "--out", file)
        assert "Not approved" not in file.read_text()
        with pytest.raises(OshaberiError, match="an export of the log"):
            await cli("retrain", file)


async def test_a_proposal_expires_unless_both_people_consented(database):
    database.call(agree, "1")
    for asker in ("1", "2"):
        database.call(correct, asker, "1", f"asked by {asker}", "An answer.", live=False)
    for aged in (update(Answer).values(time=0), update(Exchange).values(expires_at=0)):
        database.call(lambda tx, aged=aged: tx.session.execute(aged))
    await erasure.expire(Config.load(), database)
    left = database.call(answers.page, Scope.group_chat("telegram", CHAT.chat), live=False)
    assert [each.question for each in left] == ["asked by 1"]


async def test_a_rebuild_does_not_undo_a_rollback(database):
    config, first, second = Config.load(), made(database), made(database)
    await cli("models", "rollback")
    with versions.training_lock(config):
        rebuilt = database.call(versions.begin, config, "en", [])
        database.call(versions.conclude, config, rebuilt, "", promote=True, replacing=second)
    assert serving(database) == first.name


async def test_a_withdrawn_version_goes_within_a_day_and_no_other_folder_does(database, home):
    config, mine = Config.load(), home / "data/versions/en-1"
    mine.mkdir(parents=True)
    database.call(agree, "1")
    origin = material.Origin("reply", database.call(exchange, "1", "hello", up=True))
    innocent, older, active = (made(database, each) for each in (Turn("a", "b"), origin, origin))

    await erasure.opt_out(config, database, "telegram", "1")
    assert (older.folder.exists(), active.report.exists()) == (False, False)
    assert serving(database) == active.name
    with pytest.raises(OshaberiError, match="withdrawn"):
        await cli("models", "use", active.name)

    a_day_ago = update(Version).filter_by(id=active.id).values(withdrawn_at=time.time() - 86_000)
    database.call(lambda tx: tx.session.execute(a_day_ago))
    assert serving(database) is None
    await erasure.expire(config, database)
    assert sorted(mine.parent.iterdir()) == [mine, innocent.folder]
    assert innocent.name in await cli("models", "rollback")


async def test_consent_is_checked_once_more_before_promotion(database):
    config = Config.load()
    database.call(agree, "1")
    origin = material.Origin("reply", database.call(exchange, "1", "hello", up=True))
    with versions.training_lock(config):
        version = database.call(versions.begin, config, "en", [origin])
        version.folder.mkdir(parents=True)
        database.call(consent.withdraw, "telegram", "1")
        assert not database.call(versions.conclude, config, version, "Better.", promote=True)
    assert serving(database) is None


async def test_the_bot_rebuilds_at_most_once_a_day(tg, database, monkeypatch):
    async def failing():
        rebuilds.append(time.time())

    monkeypatch.setattr(upkeep, "_retrain_in_a_child", failing)
    monkeypatch.setattr(upkeep, "EXPIRY_SECONDS", 0.05)
    monkeypatch.setattr(upkeep, "WATCH_SECONDS", 0.05)
    monkeypatch.setenv("OSHABERI_ALERT_CHAT", f"telegram:{tg.group.id}")
    rebuilds, version = [], made(database, material.Origin("reply", 404), promote=False)
    database.call(versions.use, "en", version)
    async with running(tg):
        assert "has been withdrawn" in (await tg.reply()).text
        await tg.silence(0.5)
    assert len(rebuilds) == 1
    assert not version.folder.exists()  # a stopped bot could not delete it tomorrow


async def test_a_rebuild_learns_from_all_but_what_was_withdrawn(database):
    pairs = [Turn(*each) for each in CORRECTIONS]
    database.call(agree, "1")
    origin = material.Origin("reply", database.call(exchange, "1", "my secret", up=True))
    old = made(database, origin, *pairs)
    await cli("data", "forget", "telegram", "1")
    assert not old.folder.exists()

    await upkeep._retrain_in_a_child()
    [new] = database.call(versions.listed, Config.load())
    assert serving(database) == new.name
    assert sorted(database.call(versions.sources, new)) == sorted(pairs)


async def test_a_kill_leaves_the_old_version_serving(database, corpus, tmp_path, monkeypatch):
    config = Config.load()
    async with process("retrain", corpus, log=tmp_path / "log") as child:
        await eventually(lambda: database.call(versions.listed, config))
        with pytest.raises(OshaberiError, match="Another retraining"):
            await cli("retrain", corpus)
        child.send_signal(signal.SIGKILL)
    assert serving(database) is None
    assert [each["serving"] for each in await cli("models", "list", "--json")] == [True] * 3

    monkeypatch.setenv("OSHABERI_CHAT_MODEL", str(made(database).folder))
    with pytest.raises(OshaberiError, match="itself a retrained version"):
        await cli("retrain", corpus)
