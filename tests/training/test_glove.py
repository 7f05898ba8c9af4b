import gzip
import json
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors

from nlp.errors import OshaberiError
from training.glove import counts as counting
from training.glove import model, trainer, writer
from training.glove.options import Options
from training.glove.reader import input_files, read_files
from training.glove.tokens import LINE_END, Tokens
from training.glove.words import words_of

CPU = torch.device("cpu")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif("not torch.cuda.is_available()"))]
FOUR = "The cat drinks milk.\nThe dog drinks water.\nThe king rules.\nThe queen rules a café.\n"
EXPORT = [
    {"platform": "telegram", "prompt": "hi there", "reply": "hello", "trainable": True},
    {"platform": "discord", "prompt": "my secret", "reply": "kept", "trainable": False},
]
EXPORT_JSON = "".join(json.dumps(row) + "\n" for row in EXPORT)
EXPORT_CSV = "platform,prompt,reply,trainable\ntelegram,hi there,hello,true\nx,secret,kept,false\n"


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        data = text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def read(*paths, encoding=None):
    return [line for lines in read_files(input_files(paths), encoding) for line in lines if line]


def train(folder, text=FOUR, out="vectors.txt", device="cpu", **options):
    save(folder, {"text.txt": text})
    trainer.train(Options((folder / "text.txt",), folder / out, **options), torch.device(device))
    return KeyedVectors.load_word2vec_format(str(folder / out), binary=".bin" in out)


def plain_counts(stream, words, window):
    counts = np.zeros((words, words))
    for at, left in enumerate(stream):
        for gap, right in enumerate(stream[at + 1 : at + 1 + window]):
            if LINE_END in (left, right):
                break
            counts[left, right] += 1 - gap / window
            counts[right, left] += 1 - gap / window
    return counts


@pytest.mark.parametrize("pairs_at_once", [7, 10_000])
@pytest.mark.parametrize("window", [1, 4, 500])
def test_counts_match_plain_loops(monkeypatch, window, pairs_at_once):
    monkeypatch.setattr(counting, "PAIRS_AT_ONCE", pairs_at_once)
    stream = np.random.default_rng(0).integers(LINE_END, 9, 120, np.int32)
    counts = counting.cooccurrence(stream, 9, window)
    np.testing.assert_allclose(counts.toarray(), plain_counts(stream, 9, window), rtol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_an_epoch_matches_autograd_and_plain_adagrad(monkeypatch, device):
    monkeypatch.setattr(model, "FULL_WEIGHT_COUNT", 2)
    stream = np.random.default_rng(1).integers(LINE_END, 14, 150, np.int32)
    counts = counting.cooccurrence(stream, 14, 3)
    glove = model.Glove(counts, 5, np.random.default_rng(0), torch.device(device))
    glove.random = np.random.default_rng(2)

    x = torch.tensor(counts.toarray()).double()
    assert x.min() == 0 and x.max() > 2
    f = (x / 2).clamp(max=1) ** 0.75
    b = (x.sum(1) / x.sum().sqrt()).log()
    g = f.sum(1) ** 0.75
    g *= (4 * f.sum()).sqrt() / g.sum()
    w, squares = torch.tensor(glove.table()).double(), torch.full((14, 1), 1e-12).double()
    for column in np.random.default_rng(2).permutation(4):
        for row in np.roll(range(4), -column - 1):
            moved = w.clone().requires_grad_()
            dots = moved @ w.T
            fit = f * (dots + b[:, None] + b - x.clamp(min=1e-9).log()) ** 2
            loss = (fit + g[:, None] * g * dots**2)[row::4, column::4].sum() / 2
            (gradient,) = torch.autograd.grad(loss, moved)
            squares += gradient.square().sum(1, keepdim=True)
            w = w - model.STEP_LENGTH * gradient / squares.sqrt()

    glove.epoch()
    np.testing.assert_allclose(glove.table(), w, atol=1e-4)


def test_memory_follows_the_counts_and_not_the_vocabulary_squared():
    words = 300_000  # 360 GB if it were dense
    counts = counting.cooccurrence(np.arange(words, dtype=np.int32), words, 1)
    assert np.isfinite(model.Glove(counts, 2, np.random.default_rng(0), CPU).epoch())


def test_rare_words_go_and_the_commonest_comes_first():
    tokens = Tokens.gather([["b", "rare", "a"], [], ["a", "a", "b"]], min_count=2)
    assert (tokens.vocabulary, tokens.frequencies.tolist()) == (["a", "b"], [3, 2])
    assert tokens.stream.tolist() == [1, 0, LINE_END, LINE_END, 0, 0, 1, LINE_END]


def test_only_common_words_are_thinned_out():
    tokens = Tokens.gather([["the"] * 100 + ["cat"]] * 100, None)
    ends, the, cat = np.bincount(counting.thin_out(tokens, np.random.default_rng(0)) + 1)
    assert (ends, cat) == (100, 100) and 900 < the < 1100


@pytest.mark.parametrize("device", DEVICES)
def test_words_of_one_topic_end_up_together(tmp_path, device):
    topics = ["cat dog fox hen cow", "red blue green pink grey", "one two six ten nine"]
    choose = random.Random(0).sample
    text = "\n".join(" the ".join(choose(topic.split(), k=4)) for topic in topics * 40)
    vectors = train(tmp_path, text, device=device)
    for word, *others in map(str.split, topics):
        assert {near for near, _ in vectors.most_similar(word, topn=4)} == set(others)


def test_four_sentences_train_with_the_defaults(tmp_path):
    vectors = train(tmp_path)
    assert vectors.index_to_key[:3] == ["the", "drinks", "rules"]
    assert vectors.vectors.shape == (11, Options.dim)
    assert vectors.similarity("cat", "milk") > vectors.similarity("cat", "queen")


@pytest.mark.parametrize("text", ["ha ha", "two words", "two words\nalone"])
def test_the_smallest_corpora_give_usable_vectors(tmp_path, text):
    lengths = np.linalg.norm(train(tmp_path, text, out="vectors.bin").vectors, axis=1)
    assert np.isfinite(lengths).all() and lengths.all()


@pytest.mark.parametrize("out", ["v.vec", "v.txt.gz", "v.bin", "v.bin.gz"])
def test_every_format_holds_the_same_vectors(tmp_path, out):
    expected, vectors = train(tmp_path, epochs=2), train(tmp_path, out=out, epochs=2)
    assert vectors.index_to_key == expected.index_to_key and "café" in vectors
    np.testing.assert_allclose(vectors.vectors, expected.vectors, atol=1e-6)


def test_the_seed_matters(tmp_path):
    first, second = (train(tmp_path, epochs=1, seed=seed).vectors for seed in (0, 1))
    assert not np.allclose(first, second)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no words"),
        ("... !!!", {}, "no words"),
        ("one\nword\neach", {}, "No line holds two words"),
        (FOUR, {"min_count": 9}, "Lower --min-count"),
        (FOUR, {"min_count": 0}, "--min-count is 0"),
        (FOUR, {"dim": 0}, "--dim is 0"),
    ],
)
def test_what_cannot_train_says_why(tmp_path, text, options, message):
    with pytest.raises(OshaberiError, match=message):
        train(tmp_path, text, **options)
    assert [file.name for file in tmp_path.iterdir()] == ["text.txt"]


@pytest.mark.parametrize(
    ("data", "out", "message"),
    [
        ("text.txt", "missing/v.bin", "Cannot write"),
        ("text.txt", "pair", "not a file"),
        ("text.txt", "text.txt", "part of the data"),
        ("text.txt", "link.txt", "part of the data"),
        (".", "text.txt", "part of the data"),
        ("pair/user.txt", "pair/system.txt", "part of the data"),
        ("missing.txt", "v.bin", "Cannot read"),
    ],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, monkeypatch, data, out, message):
    save(tmp_path, {"text.txt": FOUR, "pair/user.txt": "hi", "pair/system.txt": "hello"})
    (tmp_path / "link.txt").symlink_to("text.txt")
    monkeypatch.delattr(trainer, "read_words")
    with pytest.raises(OshaberiError, match=message):
        trainer.train(Options((tmp_path / data,), tmp_path / out), CPU)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    save(tmp_path, {"v.txt": "old"})
    with pytest.raises(ValueError, match="shorter"):
        writer.write_vectors(tmp_path / "v.txt", ["a", "b"], np.ones((1, 2), np.float32))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.jsonl.gz", EXPORT_JSON),
        ("log.txt", EXPORT_JSON),
        ("log.csv", EXPORT_CSV),
        ("log", "My export\n\n" + EXPORT_CSV),
        ("talk.txt", "conversations:\n- - hi there\n  - hello\n"),
    ],
)
def test_only_the_trainable_turns_of_a_corpus_count(tmp_path, name, text):
    save(tmp_path, {name: text})
    assert read(tmp_path / name) == read(tmp_path) == ["hi there", "hello"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.jsonl", "plain words"),
        ("log.txt", EXPORT_JSON + '{"prompt": "cut sh'),
        ("log.txt", EXPORT_CSV + "too,short"),
        ("user.txt", "no system.txt beside it"),
        ("picture.png", "PNG\0\0\0IHDR"),
    ],
)
def test_a_broken_corpus_is_never_read_as_text(tmp_path, name, text):
    save(tmp_path, {name: text})
    with pytest.raises(OshaberiError, match=name):
        read(tmp_path, encoding="utf-8")


def test_prose_is_not_taken_for_a_corpus(tmp_path):
    lines = ["Question, answer, and so it went all day", "conversations: long ones", "a,b\tc\0"]
    save(tmp_path, {"text.txt": "\n".join(lines)})
    assert read(tmp_path) == lines


def test_a_folder_gives_each_text_and_corpus_once(tmp_path, caplog):
    texts = {"a.txt": "first", "a.txt.gz": "first", "deep/b.gz": "second", ".hidden": "no"}
    pair = {"pair/user.txt": "hi", "pair/system.txt": "hello", "pair/README": "no"}
    save(tmp_path, texts | pair)
    assert read(tmp_path, tmp_path / "deep") == ["first", "second", "hi", "hello"]
    assert "README" in caplog.text


def test_an_encoding_can_be_given(tmp_path):
    (tmp_path / "text.txt").write_text("我喜歡貓", "big5")
    assert read(tmp_path, encoding="big5") == ["我喜歡貓"]


@pytest.mark.parametrize(
    ("lines", "language", "last"),
    [
        (["Don’t STOP—it's ２０ cafe\u0301s!"], None, "don't stop it's 20 cafés"),
        (["猫が好きです。", "図書館で本を読む。"], None, "図書館 で 本 を 読む"),
        (["猫が好きです。", "大学生活"], None, "大学 生活"),
        (["猫が好きです。", "我们喜欢Python电脑"], None, "我们 喜欢 python 电脑"),
        (["我們喜歡圖書館"], None, "我們 喜歡 圖書館"),
        (["大学生活"], "ja", "大学 生活"),
        (["我们喜欢 电脑"], "en", "我们喜欢 电脑"),
    ],
)
def test_lines_are_cut_into_words(lines, language, last):
    assert list(words_of(lines, language))[-1] == last.split()


def test_the_options_load_without_torch():
    code = "import sys, training.glove.options; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
