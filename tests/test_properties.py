"""What holds for any text and any file. The examples are the same in every run."""

import csv
import io
import itertools
import json
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.cli import answers
from bot.config import read_env_file
from bot.export import write_csv
from nlp.errors import OshaberiError
from nlp.sentiment.cleaning import Cleaner
from nlp.text.clean import clean
from nlp.text.language import LANGUAGES, detect
from nlp.text.segment import segment
from nlp.vectors.convert import open_vector_file
from training.corpora import pairs_of, read_corpus
from training.sentiment.material import read_dictionary
from training.sentiment.options import Layout
from training.sentiment.sheet import Sheet
from training.vectors.questions import read_pairs, read_questions

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

AWKWARD = [
    *"\0\ufeff\u200d\u2028\ud800\r\n\t ,;|\"'=#@【】!?！？",
    *[
        "e\u0301",
        "👨‍👩‍👧",
        "[哈哈]",
        "//@名:",
        "https://a.b/c",
        "...",
        "不好",
        "楽しくない",
        "們",
        "word",
    ],
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=25).map("".join)
cells = texts.map(clean).filter(bool)

FRAGMENTS = [
    *"\n\n\n,,\t;\" '{}[]:-#=",
    *["prompt", "reply", "question", "answer", "trainable", "messages", "conversations:", "\r\n"],
    *["1", "2 3", "0.5", "nan", "1e999", "cat", "猫", " +++$+++ ", "null", "OSHABERI_HOME"],
]
fragments = st.sampled_from(FRAGMENTS).map(str.encode)
contents = st.lists(fragments | fragments | st.binary(max_size=2), max_size=30).map(b"".join)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("files"), itertools.count()

    def save(suffix, content):
        path = folder / f"{next(numbers)}{suffix}"
        path.write_bytes(content)
        return path

    return save


@seeded
@given(texts)
def test_clean_text_is_settled_and_printable(text):
    cleaned = clean(text)
    assert clean(cleaned) == cleaned == cleaned.encode().decode()
    assert all(unicodedata.category(char) != "Cc" or char in "\n\t" for char in cleaned)
    assert detect(cleaned) in LANGUAGES


@seeded
@given(texts.map(clean), st.sampled_from(LANGUAGES))
def test_segmenting_loses_nothing(text, language):
    assert "".join(segment(text, language)) == text


@seeded
@given(texts)
def test_each_word_of_a_post_has_its_own_place_in_it(text):
    post = Cleaner().prepare(text)
    edges = [0, *itertools.chain(*post.spans), len(clean(text))]
    assert edges == sorted(edges)
    assert len(post.words) == len(post.spans)
    assert all(word and not word.isspace() for word in post.words)


@seeded
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from([*",;\t", None]))
def test_a_corpus_reads_back_as_it_was_written(saved, pairs, delimiter):
    file = io.StringIO(newline="")
    if delimiter:
        csv.writer(file, delimiter=delimiter).writerows([("prompt", "reply"), *pairs])
    else:
        file.writelines(json.dumps({"prompt": p, "reply": r}) + "\n" for p, r in pairs)
    path = saved(".csv" if delimiter else ".jsonl", file.getvalue().encode())
    assert pairs_of(read_corpus(path).conversations) == pairs


@seeded
@given(cells, cells)
@example("AÑAà\U00018dd1", "àͰAA\U00018dd1")  # sound UTF-8 that looks like a wrong guess
def test_an_exported_answer_imports_unchanged(saved, question, answer):
    file = io.StringIO(newline="")
    write_csv([{"question": question, "answer": answer}], ["question", "answer"], file)
    [lesson] = answers._read(saved(".csv", file.getvalue().encode()), None)
    assert (lesson.question, lesson.answer) == (question, answer)


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        *((suffix, read_corpus) for suffix in (".csv", ".jsonl", ".yml", ".txt", ".zip", ".gz")),
        (".csv", lambda path: answers._read(path, None)),
        *(
            (suffix, lambda path: Sheet.read(path, Layout()).labels())
            for suffix in (".csv", ".jsonl")
        ),
        (".csv", read_pairs),
        (".txt", read_questions),
        (".txt", read_dictionary),
        (".env", read_env_file),
        (".vec", lambda path: open_vector_file(path, path.parent / "cache", "cpu")),
    ],
)
@settings(seeded, max_examples=60)
@given(content=contents)
def test_any_file_is_read_or_refused_in_one_line(saved, suffix, read, content):
    try:
        assert read(saved(suffix, content)) is not None
    except OshaberiError as error:
        assert "\n" not in str(error)


@seeded
@given(st.lists(cells.filter(lambda cell: cell != "text"), min_size=1, max_size=4))
@example(["nice ;)", "a | b", "plain"])
def test_one_column_of_texts_is_never_split(saved, column):
    file = io.StringIO(newline="")
    csv.writer(file).writerows([["text"], *([cell] for cell in column)])
    assert Sheet.read(saved(".csv", file.getvalue().encode()), Layout()).texts() == column
