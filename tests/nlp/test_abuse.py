import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nlp.text.abuse import MASK, WordFilter

FILTER = WordFilter()
BAD = ["fuck", "bitch", "asshole", "nigger", "傻逼", "雜種", "キチガイ", "死ね"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@pytest.mark.parametrize(
    "word",
    [
        *BAD,
        *["FUCKING", "motherfuckers", "asses", "pussies", "whoring", "wanked", "kill  yourself"],
        *[
            "ｆｕｃｋ",
            "𝐟𝐮𝐜𝐤",
            "fu\u200bck",
            "fück",
            "fuсk",
            "f.u.c.k",
            "s h i t",
            "fuuuuuck",
            "shittttt",
        ],
        *["sh1t", "sh!t", "f**k", "a$$", "$lut", "b1tch", "blow-job"],
        *["操", "操你妈", "幹你娘", "他媽的", "傻 逼", "傻*逼", "支那", "ｷﾁｶﾞｲ", "シナ", "まんこ"],
    ],
)
def test_a_bad_word_is_masked_and_nothing_else(word):
    assert FILTER.mask(f"Ｏh,  {word}！\n*好*") == f"Ｏh,  {MASK}！\n*好*"


@pytest.mark.parametrize(
    "text",
    [
        "Scunthorpe assassin cocktail shiitake Shiite class assess Dickens cumin spices spicy",
        "Japan raccoon title analysis therapist Niger sniggered niggardly peacock Matsushita",
        "Homo sapiens read Moby-Dick, summa cum laude. Who're you? Room 455, **a** c l a s s",
        "操作 体操 我操作一下 妈妈的 我妈的手机 支那些 一支那么好的笔",
        "生日你妈妈来吗 异性交往 路口交通 印度支那",
        "風土人情 朝鲜人 非人类 媽媽的 做爱心 玉米棒子",
        "シナモン バカンス シナリオ パチンコ ぱちんこ ちびっこ",
        "おかまいなく かたわら フェラーリ 死ねない 操る 南シナ海 ユニセックス",
    ],
)
def test_innocent_words_are_left_alone(text):
    assert FILTER.mask(text) == text
    assert not FILTER.finds(text)


def test_words_are_found_in_running_chinese_and_japanese():
    assert FILTER.mask("你这个傻逼说fuck了") == f"你这个{MASK}说{MASK}了"
    assert FILTER.mask("お前はキチガイだ、死ねよ") == f"お前は{MASK}だ、{MASK}よ"
    assert FILTER.mask("妈妈的朋友说：妈的！") == f"妈妈的朋友说：{MASK}！"


def test_the_operator_adds_words_and_phrases():
    words = WordFilter(
        ["Acme Corp", "grape", "バカ", "笨蛋东西", "妈妈", "дурак", "c++", "88", " "]
    )
    for text in ["ACME  corp", "grapes", "ﾊﾞｶ", "笨蛋東西", "妈妈", "ДУРАК", "C++", "88"]:
        assert words.mask(text) == MASK
    assert not words.finds("acme grapefruit バカンス дураками c 1988")


def test_the_operator_has_the_last_word():
    words = WordFilter(
        extra=["cocked", "apple"], allowed=["ass", "Dick Smith", "apple pie", "雜種"]
    )
    assert not words.finds("Two asses, Dick Smith, an apple pie, 杂种")
    assert words.mask("asshole dick cocked apple") == " ".join([MASK] * 4)


@seeded
@given(st.text(), st.sampled_from(BAD), st.data())
def test_no_disguise_or_neighbour_hides_a_word(before, word, data):
    hidden = "".join(
        data.draw(st.sampled_from([char, char.upper()]))
        + data.draw(st.sampled_from(["", "\u200d"]))
        for char in word
    )
    assert FILTER.mask(f"{before}, {hidden}").rstrip("\u200d").endswith(f", {MASK}")


@seeded
@given(
    st.lists(st.sampled_from([*BAD, *" *.ａ\u0301\ud800\0ﷺ", "class", "妈"]) | st.text(max_size=3))
)
def test_what_is_not_masked_is_kept_in_order(pieces):
    text = "".join(pieces)
    masked = FILTER.mask(text)
    assert FILTER.finds(text) == (masked != text)
    position = 0
    for piece in masked.split(MASK):
        position = text.index(piece, position) + len(piece)


def test_nothing_heavy_is_loaded():
    program = (
        "import sys, nlp.text.abuse as a, nlp.text.links; a.WordFilter().mask('你好、猫です');"
        "print(*{'torch', 'numpy', 'jieba', 'MeCab'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", program]).strip()
