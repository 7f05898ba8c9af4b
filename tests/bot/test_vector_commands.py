"""The word-vector commands on every front, over a small file with known answers."""

import threading

import pytest

from bot.commands import request
from bot.vectors import WordVectors
from nlp.vectors import pictures
from nlp.vectors.wordlists import preset
from tests.harness import ask, failure, oshaberi, records, running, settled

PNG = b"\x89PNG"
VECTORS = """\
Spain 1 0 0 1 0
Madrid 1 0 0 0 1
Greece 0 1 0 1 0
Athens 0 1 0 0 1
United_States 0.5 0.5 0 1 0
cat 0 0 1 0 0
kitten 0 0 1 0.1 0
cattle 0 0.3 1 0 0
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    path = tmp_path / "vectors.txt"
    path.write_text(VECTORS)
    monkeypatch.setenv("OSHABERI_VECTORS_EN", str(path))
    monkeypatch.setattr(request, "QUIET_WAIT_SECONDS", 120)
    return path


async def test_answers_in_text_and_logs_none_of_it(tg):
    async with running(tg) as database:
        for typed, expected in [
            ("/similar cat", "Closest to “cat”:\n1.00  kitten\n0.96  cattle"),
            ("/similar united states", "0.87  Spain"),
            ("/similarity united states, spain", "“spain”: 0.87"),
            ("/analogy madrid spain athens", "athens is to Greece"),
            ("/analogy madrid is to spain as athens is to", "athens is to Greece"),
            ("/analogy madrid : spain :: athens : ?", "athens is to Greece"),
            ("/vector kitten", "5 numbers:\n[0, 0, 1, 0.1, 0]"),
            ("/odd cat、kitten，spain, cattle", "“spain”"),
            ("/similar kiten", "Did you mean: kitten"),
            ("/similarity cat", "/similarity <a> <b>"),
            ("/similarity cat kitten cattle", "/similarity <a> <b>"),
            ("/odd cat cat kitten", "3 to 200 different words"),
            ("/cluster cat kitten spain k=0", "k can be"),
            ("/similar " + "a" * 101, "100 characters"),
            ("/settings vectors off", "vectors = off"),
            ("/similar cat", "switched that off"),
        ]:
            assert expected in (await ask(tg, typed)).text
        assert await settled(database) == []


async def test_pictures_reach_both_platforms(dc, tg):
    words = "cat kitten cattle spain greece"
    async with running(dc, tg):
        dc.slash("cluster", {"words": words, "k": 2})
        grouped = await dc.reply()
        assert sorted(grouped.text.splitlines()[1][3:].split(", ")) == ["greece", "spain"]
        assert grouped.files[0].data.startswith(PNG)
        assert (await ask(tg, f"/cluster 2 {words}")).text == grouped.text
        assert (await tg.reply()).files[0].data == grouped.files[0].data
        for typed in (
            f"k=2, {words.replace(' ', ', ')}",
            "cat kitten cattle\nspain greece cat k=2",
        ):
            assert (await ask(tg, f"/cluster {typed}")).text == grouped.text
            await tg.reply()
        for name in ("tree", "map"):
            dc.slash(name, {"words": words})
            assert (await dc.reply()).files[0].data.startswith(PNG)
            assert (await ask(tg, f"/{name} {words}")).kind == "photo"


async def test_a_preset_is_in_the_askers_language(tg, monkeypatch, tmp_path):
    animals = preset("animals", "ja")
    rows = (f"{word} {1 if n else -1} {n % 2 / 9}\n" for n, word in enumerate(animals))
    (tmp_path / "ja.txt").write_text("".join(rows), encoding="utf-8")
    monkeypatch.setenv("OSHABERI_VECTORS_JA", str(tmp_path / "ja.txt"))
    async with running(tg):
        await ask(tg, "/language ja")
        assert (await ask(tg, "/odd animals")).text == f"仲間はずれは「{animals[0]}」です。"


async def test_discord_completes_words_and_presets(dc):
    async with running(dc):
        dc.slash("similar", {"word": "cat"})
        await dc.reply()
        assert await dc.autocomplete("analogy", "b", "CA") == ["cat", "cattle"]
        assert await dc.autocomplete("map", "words", "spain, kit") == ["spain, kitten"]
        assert "countries" in await dc.autocomplete("map", "words", "")


async def test_a_command_that_must_wait_says_so(tg, monkeypatch):
    built, open_ = threading.Event(), WordVectors.open
    monkeypatch.setattr(WordVectors, "open", lambda *given: built.wait(60) and open_(*given))
    monkeypatch.setattr(request, "QUIET_WAIT_SECONDS", 0)
    async with running(tg):
        assert "preparing" in (await ask(tg, "/similar cat")).text
        built.set()
        assert "kitten" in (await tg.reply()).text


async def test_vectors_that_cannot_be_had_are_explained_to_the_operator(tg, file, caplog):
    file.unlink()
    async with running(tg):
        assert "aren't available" in (await ask(tg, "/similar cat")).text
    assert str(file) in caplog.text


def test_the_command_line(file, tmp_path):
    [best] = records(oshaberi("vectors", "analogy", "madrid", "spain", "athens", "-n", 1, "--json"))
    assert best == {"word": "Greece", "score": pytest.approx(1)}
    assert "Did you mean kitten" in failure(
        oshaberi("vectors", "similar", "kiten", "--vectors", file)
    )
    words, out = tmp_path / "words.txt", tmp_path / "groups.pdf"
    words.write_text("cat\r\n\r\nunited states\r\nkitten\r\n", encoding="utf-8-sig")
    groups = records(
        oshaberi("vectors", "cluster", "--words-file", words, "-k", 2, "--out", out, "--json")
    )
    assert [sorted(group["words"]) for group in groups] == [["cat", "kitten"], ["united states"]]
    assert out.read_bytes().startswith(b"%PDF")


def test_train_glove_and_evaluate_from_the_command_line(tmp_path):
    text, pairs, questions, answers = (
        tmp_path / name for name in ("a.txt", "p.csv", "q.txt", "a.csv")
    )
    pairs.write_text("cat,kitten,9\ncat,cattle,5\ncat,spain,1\ncat,dog,7\n")
    questions.write_text(
        ": capitals\nMadrid Spain Athens Greece\n: gram1\ncat kitten spain madrid\n"
    )
    assert records(oshaberi("eval", "similarity", pairs, "--json")) == [
        {"spearman": 1, "coverage": 0.75, "pairs": 4}
    ]
    tallies = records(oshaberi("eval", "analogy", questions, "--out", answers, "--json"))
    assert [(each["name"], each["accuracy"]) for each in tallies[-3:]] == [
        ("semantic", 1),
        ("syntactic", 0),
        ("total", 0.5),
    ]
    assert "Greece,Greece,1.000000" in answers.read_text("utf-8-sig")

    text.write_text("I like cats. I like dogs. Cats chase mice. Dogs chase cats.")
    assert oshaberi("train", "glove", text, "--out", tmp_path / "v.bin", "--dim", 8).returncode == 0
    [found] = records(
        oshaberi("vectors", "vector", "cats", "--vectors", tmp_path / "v.bin", "--json")
    )
    assert len(found["vector"]) == 8


@pytest.mark.parametrize("command", ["cluster", "tree", "map"])
async def test_the_word_filter_covers_picture_labels(tg, monkeypatch, command):
    drawn, letter = [], pictures.letter
    monkeypatch.setattr(pictures, "letter", lambda words: drawn.extend(words) or letter(words))
    monkeypatch.setenv("OSHABERI_FILTER_WORDS", "cat")
    async with running(tg):
        tg.say(f"/{command} cat kitten cattle")
        await tg.reply(lambda message: message.files)
    assert sorted(drawn) == ["cattle", "kitten", "■■■"]
