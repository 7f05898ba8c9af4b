import csv
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from nlp.errors import OshaberiError
from nlp.vectors.space import Space
from nlp.vectors.table import Table
from training.vectors.evaluate import evaluate_analogy, evaluate_similarity, write_answers
from training.vectors.questions import Question, read_pairs, read_questions

WORDSIM, GOOGLE = Path(datapath("wordsim353.tsv")), Path(datapath("questions-words.txt"))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "set.txt"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def make_space(folder, vectors):
    Table.write(folder, list(vectors), np.array(list(vectors.values())))
    return Space(Table.open(folder))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Our space and gensim's over vectors that solve some analogies, with rival case forms."""
    random = np.random.default_rng(0)
    vectors, offsets = {}, {}
    for section, a, b, _, _ in read_questions(GOOGLE):
        offset = offsets.setdefault(section, random.normal(size=16))
        start = vectors.setdefault(a, random.normal(size=16))
        vectors.setdefault(b, start + offset + 0.5 * random.normal(size=16))
    for pair in read_pairs(WORDSIM)[20:]:
        vectors |= {word: random.normal(size=16) for word in pair[:2] if word not in vectors}
    for word in list(vectors)[::3]:
        vectors[word.swapcase()] = vectors[word] + 0.3 * random.normal(size=16)
    vectors = {str(word): vectors[word] for word in random.permutation(list(vectors))}
    keyed = KeyedVectors(16)
    keyed.add_vectors(list(vectors), list(vectors.values()))
    return make_space(tmp_path_factory.mktemp("table"), vectors), keyed


def test_similarity_agrees_with_gensim(both):
    space, keyed = both
    _, (spearman, _), unknown_percent = keyed.evaluate_word_pairs(WORDSIM)
    result = evaluate_similarity(space, WORDSIM)
    assert result.spearman == pytest.approx(spearman, abs=1e-5)
    assert result.coverage == pytest.approx(1 - unknown_percent / 100)
    assert result.coverage < 1
    assert result.pairs == 353


def test_analogies_agree_with_gensim(both):
    space, keyed = both
    accuracy, sections = keyed.evaluate_word_analogies(GOOGLE, restrict_vocab=1200)
    result = evaluate_analogy(space, GOOGLE, commonest=1200)
    assert 0.1 < result.total.accuracy == accuracy < 0.9
    for ours, theirs in zip([*result.sections, result.total], sections, strict=True):
        covered = len(theirs["correct"]) + len(theirs["incorrect"])
        assert ours.coverage == covered / ours.questions
        assert ours.accuracy == len(theirs["correct"]) / covered
    assert (result.semantic.questions, result.syntactic.questions) == (8869, 10675)


def test_similarity_covers_whatever_has_a_vector(both, saved):
    class Open(Space):
        def vector(self, word):
            return super().vector("king" if word == "monarch" else word)

    path = saved("monarch queen 9\nboy girl 7\nboy bank 1\n")
    assert evaluate_similarity(both[0], path).coverage == 2 / 3
    assert evaluate_similarity(Open(both[0].table), path).coverage == 1


@pytest.mark.parametrize(
    "text",
    [
        "猫\t犬\t７．５\nnew york\tcity\t6\n",
        "Word 1,Word 2,Human (mean)\r\n猫,犬,7.5\r\nnew york,city,6.00\r\n",
        "word1,word2,mean,ano1,ano2\n猫,犬,7.5,7,8\nnew york,city,6,5,7",
        '\ufeffMy pairs;;\n;;\n猫;犬;7,5\n"new york";city;6\n;;\n',
        ",a,b,pos,score\n0,猫,犬,N,7.5\n1,new york,city,N,6\n",
        "# a\tb\t1\n猫\t犬\t7.5\n\nnew york\tcity\t6\n",
    ],
)
def test_pairs_as_people_save_them(saved, caplog, text):
    assert read_pairs(saved(text)) == [("猫", "犬", 7.5), ("new york", "city", 6)]
    assert not caplog.records


def test_broken_lines_are_counted(saved, caplog):
    assert len(read_pairs(saved("a,b,1\nc,d,\n1990,year,3\ng,h,4\n"))) == 3
    assert "skipped 1 lines that are not two words and a score. The first is line 2" in caplog.text
    assert len(read_pairs(saved("a,b,n/a\nc,d,1\ne,f,2\n"))) == 2
    assert "The first is line 1" in caplog.text
    assert len(read_questions(saved(": s\na b c d\na b c e\na b c\n"))) == 2
    assert "line 4" in caplog.text


@pytest.mark.parametrize("gap", [" ", "\t", ",", "\u3000"])
def test_questions_with_any_separator_and_encoding(saved, gap):
    words = ["雅典", "希腊", "北京", "中国"]
    path = saved(f": capitals\r\n{gap.join(words)}\r\n", "gb18030")
    assert read_questions(path, "gb18030") == [Question("capitals", *words)]


def test_the_wrong_file_or_language_is_refused(both, saved):
    space, _ = both
    with pytest.raises(OshaberiError, match="not a list of word pairs"):
        evaluate_similarity(space, saved(": family\nboy girl king queen\n"))
    with pytest.raises(OshaberiError, match="not a list of analogies"):
        evaluate_analogy(space, WORDSIM)
    with pytest.raises(OshaberiError, match="cover 0 of the 2"):
        evaluate_similarity(space, saved("猫,犬,7\n猫,車,1\n"))
    with pytest.raises(OshaberiError, match="same language"):
        evaluate_analogy(space, saved("雅典 希腊 北京 中国\n"))


def test_answers_are_written_and_no_cell_is_a_formula(tmp_path, saved):
    space = make_space(tmp_path, {"+a": [1, 0], "b": [1, 0], "猫": [0, 1], "=d": [0, -1]})
    result = evaluate_analogy(space, saved(": @home\n+a b 猫 =d\nb b b unknown\n"))
    write_answers(result, out := tmp_path / "answers.csv")
    assert list(csv.reader(out.read_text("utf-8-sig").splitlines())) == [
        ["section", "a", "b", "c", "expected", "answer", "score", "correct"],
        ["'@home", "'+a", "b", "猫", "'=d", "'=d", "-1.000000", "1"],
        ["'@home", "b", "b", "b", "unknown", "", "", ""],
    ]
    with pytest.raises(OshaberiError, match="Cannot write"):
        write_answers(result, tmp_path / "missing" / "answers.csv")
