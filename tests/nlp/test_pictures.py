from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from scipy.spatial.distance import cdist

from nlp.text.language import LANGUAGES
from nlp.vectors.grouping import cluster
from nlp.vectors.lettering import letter
from nlp.vectors.pictures import cluster_picture, map_picture, tree_picture
from nlp.vectors.sheet import Sheet
from nlp.vectors.wordlists import PRESET_NAMES, preset

pytestmark = pytest.mark.filterwarnings("error")

VOCABULARY = sorted({w for name in PRESET_NAMES for code in LANGUAGES for w in preset(name, code)})
AWKWARD = [
    "$x^$",
    "$5 or $6",
    r"\frac{",
    "🍕",
    "👨‍👩‍👧",
    "❤️",
    "ไทย",
    "Łódź",
    "\0\ud800",
    "a\nb",
    "",
]


def groups_picture(words, vectors, **options):
    return cluster_picture(cluster(words, vectors), **options)


every_picture = pytest.mark.parametrize("draw", [groups_picture, tree_picture, map_picture])


def sample(count):
    """Words in three languages, whose vectors lie around five centres in turn."""
    random = np.random.default_rng(count)
    words = random.choice(VOCABULARY, count, replace=False).tolist()
    vectors = random.normal(size=(5, 64))[np.arange(count) % 5] + random.normal(size=(count, 64))
    return words, vectors.astype(np.float32)


@pytest.fixture
def figures(monkeypatch):
    """The real figures behind the pictures saved so far."""
    seen, save = [], Sheet.save
    monkeypatch.setattr(Sheet, "save", lambda s, form: seen.append(s.figure) or save(s, form))
    return seen


def check(png, figure):
    """Assert that Telegram takes the picture and all its text is clear; return where that is."""
    width, height = Image.open(BytesIO(png), formats=["png"]).size
    assert len(png) < 10_000_000
    assert width + height <= 10_000
    assert 1 / 20 <= width / height <= 20
    texts = figure.findobj(Text)
    boxes = np.array([text.get_window_extent().get_points() for text in texts])
    lows, highs = boxes[:, 0], boxes[:, 1]
    assert (lows >= 0).all()
    assert (highs <= (width, height)).all()
    overlaps = ((lows[:, None] < highs) & (highs[:, None] > lows)).all(axis=2)
    assert not np.triu(overlaps, 1).any()
    return {text.get_text(): box.mean(axis=0) for text, box in zip(texts, boxes, strict=True)}


def test_cluster_finds_the_groups_by_direction_alone():
    words, vectors = sample(50)
    groups = cluster(words, vectors * np.arange(1, 51)[:, None])
    assert {frozenset(group) for group in groups} == {frozenset(words[i::5]) for i in range(5)}


def test_cluster_ignores_the_order_of_the_words():
    words, vectors = VOCABULARY[:40], np.random.default_rng(0).normal(size=(40, 64))
    assert cluster(words, vectors, 7) == cluster(words[::-1], vectors[::-1], 7)


def test_cluster_makes_no_more_groups_than_there_are_vectors():
    _, (one, other) = sample(2)
    vectors = np.array([one, other, one * 3, one * 0, one * np.nan, one])
    assert cluster(list("abcdef"), vectors) == [["a", "c", "f"], ["d", "e"], ["b"]]


def test_cluster_refuses_nonsense():
    words, vectors = sample(5)
    with pytest.raises(ValueError, match="at least 1"):
        cluster(words, vectors, 0)
    with pytest.raises(ValueError, match="4 words"):
        cluster(words[:4], vectors)


@every_picture
@pytest.mark.parametrize("count", [3, 4, 50, 200])
def test_every_word_is_shown_clear_of_the_rest(draw, count, figures):
    words, vectors = sample(count)
    assert set(check(draw(words, vectors), figures[0])) == set(words)
    if count <= 50:
        width, height = figures[0].get_size_inches() * 72 / figures[0].findobj(Text)[0].get_size()
        assert min(390 / width, 844 / height) >= 10  # the text's size in points, on a phone


@every_picture
@pytest.mark.parametrize("count", [3, 200])
def test_long_labels_with_identical_vectors(draw, count, figures):
    words = [(("wide WWW ", "圖書館", "i")[n % 3] * 100)[:97] + f"{n:03}" for n in range(count)]
    check(draw(words, np.ones((count, 8))), figures[0])
    shown = "".join(text.get_text() for text in figures[0].findobj(Text))
    assert all(word[-3:] in shown for word in words)


def test_a_group_for_every_word(figures):
    words, vectors = sample(200)
    check(cluster_picture([[word] for word in words]), figures[0])
    check(map_picture(words[:60], vectors[:60], k=99), figures[1])


@every_picture
def test_awkward_labels_are_plain_text(draw, figures):
    _, vectors = sample(len(AWKWARD))
    shown = check(draw(AWKWARD, vectors), figures[0])
    assert {"$x^$", "$5 or $6", "[slice of pizza]", "Łódź", "a b"} <= set(shown)
    assert draw(AWKWARD, vectors, form="pdf").startswith(b"%PDF")


def test_chinese_and_japanese_come_from_the_packaged_font():
    words = ["图书馆", "圖書館", "図書館", "としょかん", "ﾈｺ"]
    assert [(label.lines, label.font.name) for label in letter(words)] == [
        ((word,), "NotoSansCJKjp-Regular.otf") for word in words
    ]


@pytest.mark.parametrize("count", [20, 200])
def test_the_map_keeps_like_words_together(count, figures):
    words, vectors = sample(count)
    shown = check(map_picture(words, vectors), figures[0])
    places = [shown[word] for word in words]
    nearest = cdist(places, places).argsort(axis=1)[:, 1]
    assert np.mean(nearest % 5 == np.arange(count) % 5) >= 0.95


@every_picture
def test_pdfs_embed_only_the_glyphs_they_use(draw):
    assert len(draw(*sample(50), form="pdf")) < 100_000


@every_picture
def test_threads_draw_the_same_picture_and_change_no_settings(draw):
    words, vectors = sample(12)
    settings = matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        pictures = set(pool.map(lambda step: draw(words[::step], vectors[::step]), [1, -1] * 2))
    assert len(pictures) == 1
    assert dict.items(matplotlib.rcParams) == dict.items(settings)
