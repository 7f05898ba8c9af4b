"""The shipped classifier, with the real encoder, on sentences that it was not trained on."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bot.config import Config
from nlp.encoder import Encoder
from nlp.errors import OshaberiError
from nlp.sentiment import sources
from training.sentiment.options import Layout
from training.sentiment.sheet import Sheet

EXPECTED = {
    "positive": [
        "Thank you so much, this is wonderful",
        "not bad",
        "今天玩得太开心了",
        "这家店不错",
        "とても楽しかったです",
        "悪くないね",
        "😍🎉",
        "[哈哈][爱你]",
    ],
    "negative": [
        "This is the worst service I have ever had",
        "I am not happy about it",
        "气死我了，什么破东西",
        "不好",
        "楽しくない",
        "部屋が汚くてがっかりした",
        "😭💔",
        "[怒][泪]",
    ],
    "neutral": [
        "The meeting is at three",
        "会议三点开始",
        "会議は三時からです",
        "The station is on the left",
        "",
        "@someone https://example.com",
    ],
}
TEXTS = [text for texts in EXPECTED.values() for text in texts]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(Config.model_fields["encoder_model"].default, "cpu")


@pytest.fixture(scope="module")
def builtin(encoder):
    return sources.load("builtin", lambda: encoder, "cpu")


@pytest.mark.parametrize("label", EXPECTED)
def test_plain_cases_negation_and_emoji(builtin, label):
    verdicts = dict(zip(EXPECTED[label], builtin.classify(EXPECTED[label]), strict=True))
    assert {text: each for text, each in verdicts.items() if each.label != label} == {}
    assert all(sum(each.scores.values()) == pytest.approx(1) for each in verdicts.values())


def test_none_of_those_is_among_the_model_written_examples(builtin):
    examples = Sheet.read(Path(__file__).parents[2] / "recipes/sentiment/everyday.csv", Layout())
    prepare = builtin.design.cleaner.prepare
    taught = {tuple(prepare(text).words) for text in examples.texts()} - {()}
    assert [text for text in TEXTS if tuple(prepare(text).words) in taught] == []


def test_a_score_depends_on_neither_batch_nor_thread_nor_script(builtin):
    together = list(builtin.classify([*TEXTS, "很长的一条微博，" * 300]))
    with ThreadPoolExecutor(2) as pool:
        for alone, among in zip(pool.map(builtin.explain, TEXTS), together, strict=False):
            assert alone.scores == pytest.approx(among.scores, abs=1e-4)
    assert builtin.explain("這部電影讓人難過").scores == builtin.explain("这部电影让人难过").scores


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("@bob the soup we had on Sunday was DELICIOUS", "DELICIOUS"),
        ("我們對這次的會議很失望", "失望"),
        ("今天下午和同學見面，很開心", "開心"),
        ("昨日の試合は最悪だった", "最悪"),
        ("the bus leaves from the square, " * 40 + "😭", None),
    ],
)
def test_the_heaviest_words_are_quoted_as_written(builtin, text, word):
    words = builtin.explain(text).words
    assert len(words) <= 3
    assert all(each in text for each in words)
    assert word is None or words[0] == word


def test_the_shared_encoder_is_left_as_it_was(encoder):
    before = encoder.encode(TEXTS[:3])
    sources.load("builtin", lambda: encoder, "cpu").explain("good")
    assert (encoder.encode(TEXTS[:3]) == before).all()


def test_without_its_own_encoder_it_says_so(encoder, monkeypatch, tmp_path):
    with pytest.raises(OshaberiError, match=r"needs its encoder\. There is no model at"):
        sources.load("builtin", lambda: Encoder(str(tmp_path)), "cpu")
    monkeypatch.setattr(encoder, "identity", "another")
    with pytest.raises(OshaberiError, match="has other weights"):
        sources.load("builtin", lambda: encoder, "cpu")


def test_a_missing_damaged_or_newer_model_is_refused(encoder, tmp_path):
    with pytest.raises(OshaberiError, match="no sentiment model at"):
        sources.load(str(tmp_path / "none"), lambda: encoder, "cpu")
    folder = shutil.copytree(sources.locate("builtin"), tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(OshaberiError, match="not a whole model"):
        sources.load(str(folder), lambda: encoder, "cpu")
    (folder / "config.json").write_text('{"format": 2}')
    with pytest.raises(OshaberiError, match="newer Oshaberi"):
        sources.load(str(folder), lambda: encoder, "cpu")


def test_it_is_small_and_has_a_card():
    folder = sources.locate("builtin")
    assert sum(file.stat().st_size for file in folder.iterdir()) < 12e6
    assert (folder / "README.md").exists()
