"""Turn the public dialogue corpora and our small talk into the files that train `builtin`.

    python -m recipes.chat_data CORPORA OUT LANGUAGE

CORPORA holds the files named in the model cards. OUT/LANGUAGE gets:

    test.jsonl      whole conversations, untouched, that nothing is trained or tuned on
    valid.jsonl     the same, for validation and for choosing decoding settings
    pretrain.jsonl  all the rest, less the turns that the bot should never say
    finish.jsonl    the corpora whose voice the bot should end on, with the small talk
"""

import random
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import regex

from training.corpora import Conversation, read_corpus, split_conversations, write_corpus

SMALL_TALK = Path(__file__).parent / "smalltalk"
SMALL_TALK_COPIES = {"en": 8, "ja": 7, "zh": 6}
HELD_OUT_SHARE = {"en": 0.03, "ja": 0.03, "zh": 0.04}
# How much of a corpus the finishing stage sees, where that is not all of it.
FINISHING_SHARE = {
    "en-chitchat": 0.35,
    "en-self-dialogue": 0.45,
    "en-topical-chat": 0.4,
    "ja-real-persona-chat": 0.75,
    "zh-kdconv": 0.6,
    "zh-smile-short": 0.15,
}

_UNSAYABLE = regex.compile(
    r"""
    [<\[{＜] | \([^)]*(name|user|person)[^)]*\) | \b(user|person)\ ?[12]\b    # name masks
    | \*\* | __ | xx | [○〇●＊×]{2} | 某某
    | https?: | www\. | \.com\b | @ | \d[\d\ -]{6,}\d                         # links and numbers
    | real\ (person|human) | \b(am|i'?m|you)\ (a\ |not\ a\ )?(human|bot|robot)\b
    | fuck | \bshit | bitch | \bcunt | \bnigg | \bfag | retard | \bslut | whore | asshole | \bporn
    | 他妈的 | 傻[逼b] | 混蛋 | 王八蛋 | 贱人
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


def sayable_parts(conversation: Conversation) -> Iterator[Conversation]:
    """The stretches of a conversation between its unsayable turns."""
    for unsayable, turns in groupby(conversation, key=lambda turn: bool(_UNSAYABLE.search(turn))):
        if not unsayable and len(part := tuple(turns)) > 1:
            yield part


def small_talk(language: str, chance: random.Random) -> Iterator[Conversation]:
    """Each prompt of a block with each of the block's replies, as people might type the prompt."""
    for file in sorted((SMALL_TALK / language).glob("*.txt")):
        for block in file.read_text(encoding="utf-8").strip().split("\n\n"):
            _, prompts, replies = (line[2:].split(" | ") for line in block.strip().splitlines())
            for prompt in prompts:
                for _copy in range(SMALL_TALK_COPIES[language]):
                    yield retyped(prompt.strip(), language, chance), chance.choice(replies).strip()


def retyped(prompt: str, language: str, chance: random.Random) -> str:
    """The prompt with its case and final mark varied, so that the model learns to ignore them."""
    bare = prompt.rstrip(".!?。！？") or prompt
    marks = "?？" if prompt[-1] in "?？" else ".!。！"
    mark = chance.choice([mark for mark in marks if mark.isascii() == (language == "en")])
    return chance.choice([prompt, bare.lower(), bare[0].upper() + bare[1:] + mark])


def main(corpora: Path, out: Path, language: str) -> None:
    chance = random.Random(0)
    parts: dict[str, list[Conversation]] = {"test": [], "valid": [], "pretrain": [], "finish": []}
    for file in sorted(corpora.glob(f"{language}-*.jsonl.gz")):
        conversations = read_corpus(file).conversations
        train, held_out = split_conversations(
            conversations, share=HELD_OUT_SHARE[language], at_most=len(conversations), seed=0
        )
        # One corpus comes as loose pairs, so a held-out turn can stand in another pair as well.
        long_turns = {turn for turns in held_out for turn in turns if len(turn) > 15}
        train = [turns for turns in train if len(turns) > 2 or long_turns.isdisjoint(turns)]
        sayable = [part for turns in train for part in sayable_parts(turns)]
        share = FINISHING_SHARE.get(file.name.partition(".")[0], 1.0)
        parts["valid"] += held_out[: len(held_out) // 3]
        parts["test"] += held_out[len(held_out) // 3 :]
        parts["pretrain"] += sayable
        parts["finish"] += chance.sample(sayable, round(share * len(sayable)))
    parts["finish"] += small_talk(language, chance)
    (out / language).mkdir(parents=True, exist_ok=True)
    for name, conversations in parts.items():
        write_corpus(out / language / f"{name}.jsonl", conversations)
        print(f"{language} {name}: {sum(len(turns) - 1 for turns in conversations):,} pairs")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
