"""The real encoder, over few enough words to build in seconds."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nlp.encoder import Encoder
from nlp.errors import OshaberiError
from nlp.fetch import model_folder
from nlp.text.abuse import is_slur
from nlp.text.language import LANGUAGES
from nlp.vectors import default
from nlp.vectors.default import open_default
from nlp.vectors.grouping import cluster
from nlp.vectors.inflections import lemmas, only_looks_like
from nlp.vectors.japanese import in_kanji
from nlp.vectors.space import Space, UnknownWordError
from nlp.vectors.vocabulary import common_words

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
EXTRA = {"en": ["cats", "kitten", "kittens", "cathode", "greece", "athenian"], "ja": ["ネコ"]}


def words_of(neighbours):
    return [neighbour.word for neighbour in neighbours]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(MODEL, "cpu")


@pytest.fixture(scope="module")
def vocabulary():
    return {language: common_words(language, default.WORDS) for language in LANGUAGES}


@pytest.fixture(scope="module")
def spaces(encoder, vocabulary, tmp_path_factory):
    def few_words(language, count):
        cat = "cat" if language == "en" else "猫"
        return list(dict.fromkeys([*vocabulary[language][:count], cat, *EXTRA.get(language, [])]))

    cache = tmp_path_factory.mktemp("vectors")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(default, "common_words", few_words)
        return {each: open_default(each, encoder, cache, "cpu", words=1500) for each in LANGUAGES}


@pytest.fixture
def builds(monkeypatch):
    """The languages that have been built, in order."""
    seen, build = [], default._build

    def spy(folder, language, *rest):
        seen.append(language)
        build(folder, language, *rest)

    monkeypatch.setattr(default, "_build", spy)
    return seen


def test_translations_are_encoded_alike(encoder):
    texts = [
        "The cat is asleep.",
        "猫が寝ています。",
        "Taxes rose again.",
        "",
        "\0\ud800",
        "a " * 999,
    ]
    vectors = encoder.encode(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > 0.8 > 0.3 > vectors[0] @ vectors[2]
    assert encoder.encode(texts[1:2])[0] @ vectors[1] > 0.999
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_identity_follows_the_weights_and_bad_weights_are_refused(tmp_path):
    for name in ("config.json", "tokenizer.json"):
        shutil.copy(model_folder(MODEL) / name, tmp_path)
    with pytest.raises(OshaberiError, match="needs safetensors"):
        Encoder(str(tmp_path))
    identities = []
    for weights in (b"one", b"two", b"one"):
        (tmp_path / "model.safetensors").write_bytes(weights)
        identities.append(Encoder(str(tmp_path)).identity)
    assert identities[0] == identities[2] != identities[1]
    with pytest.raises(OshaberiError, match="could not be loaded"):
        Encoder(str(tmp_path)).encode(["hello"])


@pytest.mark.parametrize(
    ("language", "present", "absent"),
    [
        ("en", "a cat owl jog raccoon", "ing thi didnt 00 don't retards"),
        ("zh", "猫 高兴 一个", "the 三座 有太多 支那"),
        ("ja", "猫 ネコ 守る スマホ", "守ら 嬉しかっ 嬉 ざき ます the キチガイ"),
    ],
)
def test_the_vocabulary_is_whole_words(vocabulary, language, present, absent):
    words = set(vocabulary[language])
    assert len(words) == 30_000
    assert set(present.split()) <= words
    assert words.isdisjoint(absent.split())


def test_slurs_are_whole_words():
    assert all(map(is_slur, ["Japs", "シナ"]))
    assert not any(map(is_slur, ["japan", "シナモン", "spices", "english"]))


@pytest.mark.parametrize(
    ("language", "a", "b", "same"),
    [
        ("en", "running", "ran", True),
        ("en", "happiest", "happier", True),
        ("en", "knives", "knife", True),
        ("en", "women", "woman", True),
        ("en", "teacher", "teach", False),
        ("en", "happiness", "happy", False),
        ("ja", "走った", "走れる", True),
        ("ja", "嬉しかった", "嬉しい", True),
        ("ja", "猫背", "猫", False),
        ("zh", "孩子们", "孩子", True),
    ],
)
def test_forms_of_one_word(vocabulary, language, a, b, same):
    is_word = vocabulary[language].__contains__
    assert bool(lemmas(a, language, is_word) & lemmas(b, language, is_word)) == same


def test_a_short_beginning_is_only_spelling():
    pairs = ["cat cathode", "cat catwalk", "cat kitten", "music musician"]
    assert [only_looks_like(*pair.split()) for pair in pairs] == [True, True, False, False]


def test_japanese_words_group_by_kind(spaces):
    groups = [["猫", "犬", "馬"], ["りんご", "バナナ", "みかん"], ["電車", "バス", "タクシー"]]
    words = [word for group in groups for word in group]
    found = cluster(words, spaces["ja"].for_grouping(words), 3)
    assert sorted(map(sorted, found)) == sorted(map(sorted, groups))


def test_kana_is_respelled_only_in_its_usual_kanji():
    assert [in_kanji(word) for word in ["ねこ", "ネコ", "キス", "東京"]] == [
        "猫",
        "猫",
        "キス",
        "東京",
    ]


def test_similar_lists_other_words_once(spaces):
    found = words_of(spaces["en"].similar("Cats", 20))
    assert len(found) == 20
    assert found[0] in {"kitten", "kittens"}
    assert {"cat", "cats", "cathode", "kitten", "kittens"}.isdisjoint(found[1:])
    assert "cats" in words_of(spaces["en"].near(spaces["en"].vector("cat"), 3))
    assert 1000 < len(spaces["en"].similar("cat", 5000)) < 1500


def test_spelling_counts_for_less_in_an_analogy_that_is_not_about_it(spaces):
    english, question = spaces["en"], ("Madrid", "Spain", "Athens")
    plain, marked = dict(Space.analogy(english, *question, 2)), dict(english.analogy(*question, 2))
    assert marked["greece"] == plain["greece"]
    assert marked["athenian"] < plain["athenian"]
    spelled = ("paris", "parisian", "athens")
    assert english.analogy(*spelled) == Space.analogy(english, *spelled)


def test_the_languages_share_one_space(spaces):
    for source in ("zh", "ja"):
        assert spaces["en"].near(spaces[source].vector("猫"), 1)[0].word in {"cat", "cats"}
    assert spaces["zh"].near(spaces["en"].vector("cat"), 1)[0].word == "猫"
    assert spaces["ja"].near(spaces["en"].vector("cat"), 1)[0].word in {"猫", "ネコ"}


def test_any_phrase_has_a_vector_but_a_blank_has_none(spaces):
    english = spaces["en"]
    assert english.find("ice cream") is None
    assert english.similarity("Ice_Cream", "dessert") > english.similarity("ice cream", "lawyer")
    assert np.isfinite(spaces["ja"].vectors(["🐈", "a\0\ud800", "長い" * 500])).all()
    with pytest.raises(UnknownWordError):
        english.vector(" \0")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_word_embedded_on_the_spot_matches_its_row(spaces, language):
    space = spaces[language]
    assert space._embed(space.table.word(700)) @ space.table.vectors[700] > 0.99


def test_traditional_chinese_is_found_as_simplified(spaces):
    chinese = spaces["zh"]
    assert chinese.table.word(chinese.find("國家")) == "国家"
    assert chinese.similar("國家") == chinese.similar("国家")
    assert "国家" in chinese.complete("國")


def test_one_build_serves_everyone_until_it_is_damaged(encoder, tmp_path, builds):
    def opened(_=None):
        return open_default("en", encoder, tmp_path, words=20)

    with ThreadPoolExecutor() as pool:
        assert [len(space.table) for space in pool.map(opened, range(3))] == [20] * 3
    assert builds == ["en"]
    for name in ("table.bin", "whitening.safetensors"):
        next(tmp_path.glob(f"*/{name}")).write_bytes(b"cut short")
        assert len(opened().table) == 20
    assert builds == ["en"] * 3


def test_a_new_encoder_or_method_replaces_the_build(encoder, tmp_path, builds, monkeypatch):
    open_default("zh", encoder, tmp_path, words=20)
    open_default("en", encoder, tmp_path, words=20)
    monkeypatch.setattr(encoder, "identity", "another")
    open_default("en", encoder, tmp_path, words=20)
    monkeypatch.setattr(default, "VERSION", default.VERSION + 1)
    open_default("en", encoder, tmp_path, words=20)
    assert builds == ["zh", "en", "en", "en"]
    assert len([path for path in tmp_path.iterdir() if path.is_dir()]) == 2


def test_a_cache_that_cannot_be_written_is_named(encoder, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OshaberiError, match="Cannot keep word vectors in"):
        open_default("en", encoder, tmp_path / "file" / "cache")
