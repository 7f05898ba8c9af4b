import pytest

from nlp.errors import OshaberiError
from training.corpora import pairs_of, split_conversations

MANY = [(f"prompt {n}", f"reply {n}") for n in range(100)]


def test_every_two_adjacent_turns_are_a_pair():
    assert pairs_of([("a", "b", "c"), ("d", "e")]) == [("a", "b"), ("b", "c"), ("d", "e")]


@pytest.mark.parametrize(
    ("share", "at_most", "count"), [(0.1, 50, 10), (0.1, 3, 3), (0.001, 50, 1), (1.0, 500, 99)]
)
def test_size_of_the_held_out_part(share, at_most, count):
    train, held_out = split_conversations(MANY, share=share, at_most=at_most, seed=0)
    assert len(held_out) == count
    assert sorted(train + held_out) == sorted(MANY)


def test_copies_stay_on_one_side_and_repeat_only_in_train():
    train, held_out = split_conversations(MANY * 3, share=0.2, at_most=50, seed=0)
    assert len(held_out) == len(set(held_out)) == 20
    assert train == [each for each in MANY if each not in held_out] * 3


def test_the_seed_decides():
    first, again, other = (
        split_conversations(MANY, share=0.1, at_most=50, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("conversations", [[], [("a", "b")] * 5])
def test_too_few_conversations(conversations):
    with pytest.raises(OshaberiError, match="at least two different conversations"):
        split_conversations(conversations, share=0.1, at_most=50, seed=0)
