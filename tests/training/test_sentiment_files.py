"""Labelled files as people save them."""

import json

import pytest

from nlp.errors import OshaberiError
from training.sentiment.labels import name_labels, tidy
from training.sentiment.material import Material, read_dictionary
from training.sentiment.options import Layout, Options
from training.sentiment.sheet import Sheet

ROWS = [
    ("1", "今天天气真好，出去玩"),
    ("0", "排队两小时; 太累了"),
    ("1", "谢谢大家"),
    ("0", "难吃"),
]


def lines(template, head=""):
    return head + "".join(template.format(label=label, text=text) for label, text in ROWS)


def read(tmp_path, content, name="posts.csv", encoding="utf-8", **layout):
    (tmp_path / name).write_bytes(content.encode(encoding))
    sheet = Sheet.read(tmp_path / name, Layout(**layout))
    return list(zip(map(tidy, sheet.labels()), sheet.texts(), strict=True))


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (lines("{label},{text}\n", "label,review\n"), "utf-8-sig"),
        (lines('"{text}";{label},0;\r\n;;\r\n', "微博数据;;\r\n\r\n评论;情感;\r\n"), "gb18030"),
        (lines("7\t{text}\t{label}.0\n", "id\t Text \tLABEL\n"), "utf-16"),
        (lines("{text},{label}\n", "My posts\nwhat was said,mood\n"), "utf-8"),
        (lines("{label},{text}\n", "微博,\nlabel,review\n"), "utf-8"),
        (lines("{label},{text}\n", "Review\nlabel,text\n"), "utf-8"),
        (lines("{label},{text}\n"), "utf-8"),
        (lines("{text}\t{label}\n"), "utf-8"),
    ],
)
def test_tables_read_alike(tmp_path, content, encoding):
    assert read(tmp_path, content, encoding=encoding) == ROWS


@pytest.mark.parametrize("beside", ["{}", "2024/1/1 10:0{}", "user{}"])
def test_texts_that_repeat_are_told_from_a_column_that_does_not(tmp_path, beside):
    texts = ["great food", "awful", "great food", "", "too slow"]
    rows = [f"{beside.format(number)},{text}\n" for number, text in enumerate(texts)]
    (tmp_path / "a.csv").write_text("".join(rows), "utf-8")
    assert Sheet.read(tmp_path / "a.csv", Layout()).texts() == texts


def test_json_lines_and_chosen_columns(tmp_path):
    records = [{"text": "?", "says": text, "y": int(label)} for label, text in ROWS]
    content = "\n\n".join(map(json.dumps, records))
    assert read(tmp_path, content, "a.jsonl", text_column="says", label_column="y") == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "holds no texts"),
        ("a.csv", "label,text\n1,fine\n,oops\n", "line 3: there is no label"),
        ("a.csv", "label,text\n1,well, then\n", "line 2: expected 2 columns"),
        ("a.csv", "text\nhello\n", "no column called label"),
        ("a.csv", "one\ntwo\nthree, four\n", "line 3: expected 1 columns"),
        ("a.csv", "a,b,text\n1,0,hi\n", "--label-column one of: a, b, text"),
        ("a.jsonl", '{"text": "a", "label": 1}\n[1]\n', "line 2: not JSON Lines"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, name, content, message):
    with pytest.raises(OshaberiError, match=message):
        read(tmp_path, content, name)


def test_what_labels_stand_for():
    assert name_labels({"0", "1"}, None) == {"0": "negative", "1": "positive"}
    assert name_labels({"-1", "0", "1"}, None) == {}
    assert name_labels({"0", "1"}, "Glad, sad") == {"0": "glad", "1": "sad"}
    assert name_labels({"-1", "5"}, "-1=neg,5=pos") == {"-1": "negative", "5": "positive"}
    with pytest.raises(OshaberiError, match="no name for 2"):
        name_labels({"1", "2"}, "sad,glad")


def gather(tmp_path, rows):
    (tmp_path / "a.csv").write_text("label,text\n" + "\n".join(rows), "utf-8")
    return Material.gather(Options((tmp_path / "a.csv",), tmp_path / "out"))


def test_copies_are_removed_before_the_split_and_only_training_words_are_known(tmp_path):
    rows = [f"{n % 2},post w{n} w{n}" for n in range(40)]
    copies = [f"{n % 2},@bob POST w{n} w{n}! http://t.cn/{n}" for n in range(40)]
    material = gather(tmp_path, [*rows, *copies, "0,unsure", "1,Unsure.", "1,@nobody"])
    parts = material.train, material.valid, material.held_out
    assert [len(part) for part in parts] == [32, 4, 4]
    assert sorted(each.text for part in parts for each in part) == sorted(row[2:] for row in rows)
    trained_on = {word for each in material.train for word in each.post.words}
    assert set(material.design.vocabulary) == trained_on


def test_a_stray_or_lone_label_is_refused(tmp_path):
    with pytest.raises(OshaberiError, match="'postive' is on only 1"):
        gather(tmp_path, [*(f"{n % 2},post {n}" for n in range(9)), "postive,typo"])
    with pytest.raises(OshaberiError, match="these texts have 1"):
        gather(tmp_path, [f"1,post {n}" for n in range(9)])


def test_a_user_dictionary_is_in_jiebas_format(tmp_path):
    (path := tmp_path / "words.txt").write_text("蓝瘦香菇\n\n打call 5 v\n给力 a\n", "utf-8-sig")
    assert read_dictionary(path) == {"蓝瘦香菇": None, "打call": 5, "给力": None}
    path.write_text("a b c d")
    with pytest.raises(OshaberiError, match="line 1: not a dictionary entry"):
        read_dictionary(path)
