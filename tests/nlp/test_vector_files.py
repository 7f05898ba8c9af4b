import gzip
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from nlp.errors import OshaberiError
from nlp.vectors import convert, formats

WORDS = ["the", "2024", "United_States", "東京\u3000タワー", "\u3000", "a\xa0b", "café"]
VECTORS = np.random.default_rng(0).standard_normal((len(WORDS), 5), np.float32)


def glove(words=WORDS, end="\n"):
    return "".join(
        f"{word} {' '.join(map(str, row))}{end}" for word, row in zip(words, VECTORS, strict=False)
    )


def text(words=WORDS, end="\n"):
    return f"{len(words)} 5\n{glove(words, end)}"


def binary(words=WORDS, end=b"\n", encoding="utf-8"):
    return f"{len(words)} 5\n".encode() + b"".join(
        word.encode(encoding, "surrogateescape") + b" " + row.tobytes() + end
        for word, row in zip(words, VECTORS, strict=False)
    )


FILES = {
    "binary": binary(),
    "binary without newlines": binary(end=b""),
    "binary with a BOM": b"\xef\xbb\xbf" + binary(),
    "text": text().encode(),
    "fastText": text(end=" \n").encode(),
    "GloVe": glove().encode(),
    "GloVe with a BOM": glove().encode("utf-8-sig"),
    "Windows": text().replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": text().encode("utf-16"),
    "tabs": glove().replace(" ", "\t").encode(),
    "blank lines, and no last newline": f"\n{text(end=chr(10) * 2)}".rstrip("\n").encode(),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my vectors.dat"


@pytest.fixture
def load(path, tmp_path):
    def load(data=None, **options):
        if data is not None:
            path.write_bytes(data)
        return convert.open_vector_file(path, tmp_path / "cache", **options)

    return load


def words_of(space):
    return [space.table.word(row) for row in range(len(space.table))]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(load, caplog, name, pack):
    space = load(pack(FILES[name]))
    assert words_of(space) == WORDS
    assert np.array_equal(space.table.vectors, VECTORS)
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("crime-and-punishment.vec", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_real_files_read_as_in_gensim(load, path, monkeypatch, name, options):
    monkeypatch.setattr(formats, "_CHUNK_BYTES", 5000)
    monkeypatch.setattr(formats, "_BLOCK_ROWS", 50)
    keyed = KeyedVectors.load_word2vec_format(datapath(name), **options)
    space = convert.open_vector_file(Path(datapath(name)), path.parent)
    assert words_of(space) == keyed.index_to_key
    assert np.array_equal(space.table.vectors, keyed.vectors)


@pytest.mark.parametrize("as_binary", [True, False])
def test_repeats_and_bad_bytes_are_skipped_and_counted(load, caplog, as_binary):
    words = ["cat", "猫", "cat", "\udce7\udc8c", "犬"]
    space = load(binary(words) if as_binary else text(words).encode(errors="surrogateescape"))
    assert words_of(space) == ["cat", "猫", "犬"]
    assert np.array_equal(space.table.vectors, VECTORS[[0, 1, 4]])
    assert "skipped 2 of 5 lines (1 repeated, 1 with bad bytes)" in caplog.text


def test_malformed_lines_are_skipped_but_words_may_hold_spaces(load, caplog):
    odd = "short 1 2\nlong 0.5 1 2 3 4 5\nnan 1 2 nan 4 5\nhuge 1 2 1e99 4 5\ntypo 1 2 x 4 5\n"
    space = load(f"{odd}{glove()}. . . 1 2 3 4 5\n".encode())
    assert words_of(space) == [*WORDS, ". . ."]
    assert "5 malformed" in caplog.text


@pytest.mark.parametrize("as_binary", [True, False])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["我们", "中国", "今天", "朋友", "工作", "时间"], "gb18030"),
        (["これ", "わたし", "東京", "学校", "ありがとう", "テレビ"], "cp932"),
    ],
)
def test_older_encodings_are_detected(load, words, encoding, as_binary):
    data = binary(words, encoding=encoding) if as_binary else text(words).encode(encoding)
    assert words_of(load(data)) == words


def test_an_encoding_can_be_given(load):
    data = text(["a", "b", "мир"]).encode("koi8-r")
    assert words_of(load(data)) == ["a", "b"]
    assert words_of(load(encoding="koi8-r")) == ["a", "b", "мир"]
    with pytest.raises(OshaberiError, match="no encoding"):
        load(encoding="klingon")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (binary()[:-9], "truncated"),
        (binary().replace(b"7 5", b"8 5"), "truncated"),
        (text().encode()[:-30], "truncated"),
        (text().replace("7 5", "9 5", 1).encode(), "7 of the 9"),
        (glove().encode()[:-30], "truncated"),
        (gzip.compress(binary(), mtime=0)[:-12], "truncated"),
        (b"7 5\n", "truncated"),
        (text().replace("7 5", "7 4", 1).encode(), "does not hold word vectors"),
        (text().replace(".", ",").encode(), "does not hold word vectors"),
        (b"", "does not hold word vectors"),
        (b"<html>Not found</html>\n", "does not hold word vectors"),
        (b"PK\x03\x04", "Unpack"),
        (b"\xba\x16\x4f\x2f\x0c", "fastText model"),
        (pickle.dumps(WORDS), "pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_by_name(load, path, data, cause):
    with pytest.raises(OshaberiError, match=cause) as caught:
        load(data)
    assert str(path) in str(caught.value)
    assert not list(path.parent.rglob("*table.bin*"))


def test_a_missing_file_a_folder_and_a_cache_that_cannot_be_made(load, path):
    with pytest.raises(OshaberiError, match="Check the path"):
        load()
    with pytest.raises(OshaberiError, match="is a folder"):
        convert.open_vector_file(path.parent, path)
    (path.parent / "cache").touch()
    with pytest.raises(OshaberiError, match="Cannot convert"):
        load(binary())


def test_a_file_is_converted_once_however_many_ask(load, path, monkeypatch):
    reads, read = [], convert._read
    monkeypatch.setattr(convert, "_read", lambda *given: reads.append(given) or read(*given))
    path.write_bytes(binary())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: words_of(load()), range(4))) == [WORDS] * 4
    assert len(reads) == 1


def test_a_changed_file_replaces_its_conversion(load, path):
    old, before = load(binary(["cat"])), path.stat()
    path.write_bytes(binary(["dog"]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (words_of(load()), words_of(old)) == (["dog"], ["cat"])
    assert len(list(path.parent.rglob("table.bin"))) == 1


def test_a_damaged_conversion_is_made_again(load, path):
    load(binary())
    next(path.parent.rglob("table.bin")).write_bytes(b"oops")
    assert words_of(load()) == WORDS
