import numpy as np
import pytest

from nlp.chat.model import Decoding, Prompt
from nlp.chat.picker import Picker
from nlp.chat.reply import _loops, reply


class Recital:
    """Says its lines a character a token, one line for each attempt."""

    longest_reply = 10_000

    def __init__(self, *lines):
        self.lines = lines

    def generate(self, prompt, decoding, attempt=0):
        line = self.lines[min(attempt, len(self.lines) - 1)]
        for end in range(1, len(line) + 1):
            yield None
            yield line[:end]


@pytest.mark.parametrize(
    ("raw", "limit", "expected"),
    [
        ("Hello there. How are you", 99, "Hello there. How are you"),
        ("Hello there. I was going to tell you a story", 30, "Hello there."),
        ("Ask Dr. Who about 3.5 things or more", 30, "Ask Dr. Who about 3.5 things…"),
        ("Try these ideas. They are:\n1. Soup with bread", 33, "Try these ideas."),
        ("「はい。」と言いました。それから家に帰って", 20, "「はい。」と言いました。"),
        ("Sure! Ideas:\n- hot soup\n- bread and butter", 36, "Sure! Ideas:\n- hot soup"),
        ("いいね!彼は「やあ！」と言ってから家に帰って", 18, "いいね!"),
        ("Exactly ten. More", 12, "Exactly ten."),
        ("I like tea. You do? I like tea. I like tea.", 99, "I like tea. You do?"),
        ("<think>Hmm. What now?</think>\n\nSure.", 99, "Sure."),
        ("Fine. <think>never closed", 99, "Fine."),
        ("好的\ufffd", 99, "好的"),
    ],
)
def test_a_reply_is_whole_sentences(raw, limit, expected):
    assert reply(Recital(raw), Prompt("?", "en"), Decoding(max_tokens=limit)) == expected


def test_an_echo_is_tried_again_but_a_greeting_may_be_returned():
    asked = Prompt("good night. sleep well", "en")
    assert reply(Recital("Good night. Sleep well!", "You too."), asked, Decoding()) == "You too."
    assert reply(Recital("Good night. See you!"), asked, Decoding()) == "Good night. See you!"
    assert reply(Recital("Bye!"), Prompt("bye", "en"), Decoding()) == "Bye!"
    asked = Prompt("I am tired. What should I cook for dinner for us tonight?", "en")
    assert (
        reply(Recital("What should I cook for dinner for us tonight?", "Soup."), asked, Decoding())
        == "Soup."
    )


def test_a_long_echo_is_never_given():
    said = "The quick brown fox jumps over the lazy dog."
    assert reply(Recital(said), Prompt(said, "en"), Decoding()) == ""


def test_what_counts_as_a_loop():
    assert all(
        map(_loops, ["Yes. Yes.", "そうですね" * 3, "i do not know i do not know", "好的" * 3])
    )
    assert not any(
        map(
            _loops,
            [
                "Hahahaha, really, really good!",
                "Thank you, thank you!",
                "哈" * 8,
                "It costs 100000000.",
                "Try Python. Python is easy.",
                "おすすめはカレーライス。カレーライスは簡単です。",
            ],
        )
    )


def test_sampling_draws_from_the_nucleus_alone():
    picker = Picker(Decoding(temperature=1, top_p=0.7), no_repeat=999, attempt=0)
    drawn = [picker.pick(np.log([0.1, 0.5, 0.3, 0.1])) for _ in range(900)]
    assert set(drawn) == {1, 2}
    assert drawn.count(1) / 900 == pytest.approx(5 / 8, abs=0.1)


def test_no_run_of_tokens_comes_twice():
    picker = Picker(Decoding(), no_repeat=3, attempt=0)
    picker.tokens += [0, 1, 2, 0, 1]
    assert picker.pick(np.array([0.0, 1.0, 3.0, 2.0])) == 3


def test_each_attempt_opens_differently_even_when_reranked():
    pickers = [Picker(Decoding(), no_repeat=3, attempt=attempt) for attempt in range(3)]
    scores, bonus = np.array([3.0, 2.0, 1.0]), np.array([0.0, 5.0, 0.0])
    assert [each.pick(scores, rerank=lambda s: s + bonus) for each in pickers] == [1, 0, 2]
