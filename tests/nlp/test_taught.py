import subprocess
import sys

import pytest

from nlp.encoder import Encoder
from nlp.taught.exact import normal_form
from nlp.taught.numbers import in_digits
from nlp.taught.questions import Questions, embed

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TAUGHT = [
    "When does the shop open?",
    "怎么把美元换成日元？",
    "火曜日のヨガ教室は何時ですか？",
    "Where is room 204?",
    "how do I zoom in",
    "👍",
]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(MODEL, "cpu")


def teach(encoder, texts):
    questions = Questions(encoder)
    questions.add(range(len(texts)), texts, embed(encoder, texts))
    return questions


def test_paraphrases_and_translations_are_found(encoder):
    expected = {
        "what time do you open the shop": 0,
        "店幾點開門": 0,
        "How can I exchange dollars for yen?": 1,
        "When is the yoga class on Tuesday?": 2,
        "204号室の場所を教えて": 3,
        "👍": 5,
    }
    questions = teach(encoder, TAUGHT)
    assert {text: questions.match(text) for text in expected} == expected


def test_near_misses_get_no_answer(encoder):
    misses = [
        *["when does the shop close", "Where is the shop?", "When doesn't the shop open?"],
        *["when does the bakery open", "How do I change yen to dollars?", "怎么把日元换成美元"],
        *["木曜日のヨガ教室は何時ですか？", "Where is room 402?", "how do I zoom out"],
        *["👎", "hello", "", "\0\ud800", "shop " * 500],
    ]
    questions = teach(encoder, TAUGHT)
    assert [text for text in misses if questions.match(text) is not None] == []


def test_the_highest_id_wins_until_it_is_removed(encoder):
    questions = teach(encoder, ["When does the shop open?", "when does the SHOP open"])
    assert questions.match(TAUGHT[0]) == questions.match("店几点开门") == 1
    questions.remove([1, 99])
    assert questions.match("店几点开门") == 0
    questions.remove([0])
    assert questions.match(TAUGHT[0]) is None


def test_another_encoder_needs_every_word_accounted_for(encoder, monkeypatch):
    monkeypatch.setattr(encoder, "identity", "another")
    questions = teach(encoder, TAUGHT)
    assert questions.match("What time does the store open?") == 0
    assert questions.match("What time does the boutique open?") is None


def test_normal_form_keeps_only_what_is_meant():
    assert normal_form("Ｗhat's  the Wi-Fi？") == normal_form("whats the wifi")
    assert normal_form("幾點開門") == normal_form("几点 开门？")
    distinct = ["👍", "👎", "?", "!", "1.5", "15", "-15", "1+5", "C#", "C++", "C"]
    assert len(set(map(normal_form, distinct))) == len(distinct)


def test_numbers_in_words_become_digits():
    assert in_digits("twenty-one, 3rd, 第二十一章, 两百元, 三明治") == "21, 3, 21章, 200元, 三明治"


def test_exact_matching_loads_no_model():
    program = "import sys, nlp.taught.exact; print(*{'torch', 'numpy'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", program]).strip()
