import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors

from nlp.errors import OshaberiError
from nlp.vectors.space import Space, UnknownWordError
from nlp.vectors.table import Table

NAMED = ["the", "cat", "Cat", "United_States", "united", "US", "us", "北京", "category", "ネコ"]
WORDS = NAMED + [f"w{row}" for row in range(9001)]  # More than a block, and no whole group.
VECTORS = np.random.default_rng(0).standard_normal((len(WORDS), 24), np.float32)
VECTORS *= np.random.default_rng(1).uniform(0.1, 10, (len(WORDS), 1)).astype(np.float32)
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    Table.write(folder, WORDS, VECTORS)
    return folder


@pytest.fixture
def space(folder):
    return Space(Table.open(folder, "cpu"))


@pytest.fixture(scope="module")
def keyed():
    keyed = KeyedVectors(VECTORS.shape[1])
    keyed.add_vectors(WORDS, VECTORS)
    return keyed


def small(folder, vectors):
    Table.write(folder, [f"w{row}" for row in range(len(vectors))], np.array(vectors))
    return Space(Table.open(folder, "cpu"))


def assert_same(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


def test_a_table_gives_back_what_was_written(space):
    table = space.table
    assert [table.word(row) for row in range(len(table))] == WORDS
    assert [table.index(word) for word in NAMED] == list(range(len(NAMED)))
    assert table.index("CAT") is None
    assert np.array_equal(space.vectors(NAMED), VECTORS[: len(NAMED)])


def test_a_failed_write_leaves_the_old_table(tmp_path):
    small(tmp_path, [[1, 2]])
    with pytest.raises(ValueError, match="2 words"):
        Table.write(tmp_path, ["a", "b"], np.ones((3, 2)))
    assert Table.open(tmp_path).word(0) == "w0"
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("kept", [0, 10, -1])
def test_a_damaged_table_is_refused(tmp_path, kept):
    small(tmp_path, [[1, 2]])
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(OshaberiError, match="damaged"):
        Table.open(tmp_path)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_answers_agree_with_gensim(folder, keyed, device):
    space = Space(Table.open(folder, device))
    for a, b, c, d in zip(*[iter(WORDS[:40] + WORDS[-8:])] * 4, strict=True):
        assert_same(space.similar(a), keyed.most_similar(a))
        assert_same(space.analogy(a, b, c), keyed.most_similar([b, c], [a]))
        assert space.similarity(a, b) == pytest.approx(keyed.similarity(a, b), abs=1e-6)
        assert space.odd([a, b, c, d]) == keyed.doesnt_match([a, b, c, d])


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("vnni", [True, False])
def test_a_batch_agrees_with_gensim(folder, keyed, monkeypatch, device, vnni):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: vnni)
    space, asked = Space(Table.open(folder, device)), WORDS[:130]
    own_rows = [[row] for row in range(len(asked))]
    found = space.near_each(space.vectors(asked), 3, excluding=own_rows, commonest=8999)
    for word, ours in zip(asked, found, strict=True):
        assert_same(ours, keyed.most_similar(word, topn=3, restrict_vocab=8999))


def test_search_is_exact_where_the_sketch_cannot_tell_rows_apart(tmp_path):
    vectors = np.random.default_rng(2).standard_normal((2000, 8))
    vectors[:, 0] += 150
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    found = small(tmp_path, vectors).near(np.eye(8)[1], 5)
    assert [word for word, _ in found] == [f"w{row}" for row in np.argsort(-unit[:, 1])[:5]]


def test_opposite_and_zero_vectors_and_more_neighbours_than_words(tmp_path):
    space = small(tmp_path, [[1, 0], [-2, 0], [0, 0]])
    assert space.similar("w0", 100) == [("w2", 0), ("w1", -1)]
    assert space.similar("w2") == [("w0", 0), ("w1", 0)]
    assert space.similar("w0", 0) == space.analogy("w0", "w1", "w2") == []


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("Cat", "Cat"),
        ("CAT", "cat"),
        ("us", "us"),
        ("Us", "US"),
        (" united states ", "United_States"),
        ("ﾈｺ", "ネコ"),
    ],
)
def test_a_word_is_found_as_typed_or_else_in_its_commonest_form(space, typed, found):
    assert space.find(typed) == WORDS.index(found)
    assert found not in dict(space.similar(typed))


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("catagory", ["category"]),
        ("untied states", ["United_States"]),
        ("南京", ["北京"]),
        ("", []),
    ],
)
def test_an_unknown_word_gets_suggestions(space, typed, first):
    with pytest.raises(UnknownWordError) as caught:
        space.similarity("cat", typed)
    assert (caught.value.word, caught.value.suggestions[:1]) == (typed, first)


def test_completions_come_commonest_first(space):
    assert space.complete("CA") == ["cat", "Cat", "category"]
    assert space.complete("united s") == ["United_States"]
    assert space.complete("", 3) == NAMED[:3]
    assert space.complete("zzz") == []


def test_a_subclass_can_answer_for_unknown_words(space):
    class Open(Space):
        def vector(self, word):
            return super().vector("cat" if word == "moggy" else word)

    wider = Open(space.table)
    assert wider.similar("moggy")[0].word == wider.analogy("us", "us", "moggy")[0].word == "cat"
    assert wider.odd(["cat", "moggy", "us"]) == "us"
