"""What retraining may learn from, and what it holds out."""

from collections import Counter

import pytest

from nlp.text.abuse import WordFilter
from nlp.text.language import LANGUAGES, detect_list
from training.retrain.everyday import everyday
from training.retrain.examples import FEWEST_EXAMPLES, Example, normalised, shortfall, sift, split
from training.retrain.masking import mask_prompt, mask_reply


def many(author, count):
    return [
        Example(f"{author}{n}", author, f"question {n} of {author}", f"answer {n}")
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to a.b+c@mail.example.org, please", "write to ▮, please"),
        ("me (at) example.com", "▮"),
        ("邮箱是wang_1@example.cn谢谢", "邮箱是▮谢谢"),
        ("メールはｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐです", "メールは▮です"),
        ("see https://example.com/a?b=1#c.", "see ▮."),
        ("see https://example.com/?to=a@example.org&pin=77 now", "see ▮ now"),
        ("join example.gg/abc or www.example.org", "join ▮ or ▮"),
        ("看https://example.com/x这个", "看▮这个"),
        ("ｈｔｔｐｓ：／／ｅｘａｍｐｌｅ．ｃｏｍを見て", "▮を見て"),
        ("call +1 (202) 555-0143 now", "call ▮ now"),
        ("call (202) 555-0143 or 555-0143", "call ▮ or ▮"),
        ("202.555.0143", "▮"),
        ("+33 1 99 00 12 34", "▮"),
        ("电话13800138000找我", "电话▮找我"),
        ("打138 0013 8000吧", "打▮吧"),
        ("０９０－１２３４－５６７８まで", "▮まで"),
        ("０３ー１２３４ー５６７８です", "▮です"),
        ("on 2027-01-05 call 2025550143 at 10:30", "on 2027-01-05 call ▮ at 10:30"),
        ("use 123456789:AAH-made_up0token1for2tests3only", "use ▮"),
        ("密钥sk-abcdefghijklmnopqrstuvwx别外传", "密钥▮别外传"),
        ("0123456789abcdef0123456789abcdef", "▮"),
        ("my password is hunter22!", "my password is ▮!"),
        ("パスワードはabc123です", "パスワードは▮です"),
        ("@some_one, hello", "hello"),
        ("thanks <@!1234567890123> and <@&42>!", "thanks and!"),
        ("你好@some_one你在吗", "你好你在吗"),
        ("@某人 你好", "你好"),
        ("＠誰かさんこんにちは", "こんにちは"),
    ],
)
def test_private_things_are_masked(text, masked):
    assert mask_prompt(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "on 2027-01-05, 5/1/2027, 05.01.2027 or 20270105",
        "2027-01-05 10:30:15, from 1999-2027",
        "open 9:00-17:30, or 09.00-17.30, or 0900-1700, so meet @5pm or @ 6",
        "it costs $1234567, 1,299,000 or 1 299 000 €, not 1500-2500",
        "２０２７年１月５日１０：３０に１２８０００５円",
        "价格是1234567元，2027/1/5 到期",
        "pi is 3.14159265, so count 1 2 3 4 5 6 7 8",
        "nooooooooooooooooooooooo, my mother-in-law-to-be-in-2027",
        "Hello.It is ｗｉｄｅ, e.g. this (@_@)",
    ],
)
def test_dates_prices_and_times_stay(text):
    assert mask_prompt(text) == mask_reply(text) == text


@pytest.mark.parametrize(
    ("reply", "learned"),
    [
        ("Sure! Write to a@example.com. See you.", "Sure! See you."),
        ("好的。请打13800138000。再见！", "好的。再见！"),
        ("Thanks @some_one!", "Thanks!"),
        ("It is at https://example.com", ""),
    ],
)
def test_no_reply_teaches_a_mask(reply, learned):
    assert mask_reply(reply) == learned


def test_each_dropped_example_has_its_reason():
    pairs = [
        ("這個好嗎？ @some_one", "很好。"),
        ("这个好吗", "很好！"),
        ("what are you", "a grumbleweed"),
        ("you grumbleweed", "thanks"),
        ("where is it", "https://example.com"),
        ("Hello there", "ＨＥＬＬＯ there!"),
        ("well?", "..."),
        ("nice?", "👍"),
    ]
    examples = [Example(str(n), "a", *pair) for n, pair in enumerate(pairs)]
    kept, dropped = sift(examples, WordFilter(extra=["grumbleweed"]))
    assert kept == [Example("0", "a", "這個好嗎？", "很好。"), examples[7]]
    reasons = ["duplicate", "abusive", "abusive", "nothing left once masked", "repeats its prompt"]
    assert dropped == list(zip(examples[1:7], [*reasons, "no words"], strict=True))


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"a": 120}, {"a": 120}),
        ({"a": 200, "b": 30}, {"a": 90, "b": 30}),
        ({"a": 120, "b": 1}, {"a": FEWEST_EXAMPLES, "b": 1}),
        ({None: 200, "a": 5}, {None: 200, "a": 5}),
        ({"a": 200} | dict.fromkeys("bcdefg", 30), {"a": 60} | dict.fromkeys("bcdefg", 30)),
    ],
)
def test_no_author_drowns_the_others(given, kept):
    examples = [example for author, count in given.items() for example in many(author, count)]
    sifted = sift(examples)
    assert Counter(example.author for example in sifted.kept) == kept
    assert len(sifted.kept) + len(sifted.dropped) == len(examples)
    assert set(sift(reversed(examples)).kept) == set(sifted.kept)


def test_a_prompt_stays_on_its_side_for_ever():
    early = split(many("a", 100))
    retyped = [Example("x", "b", f"{it.prompt.upper()}?!", "other") for it in many("a", 100)]
    later = split(many("b", 100) + retyped + many("a", 100))
    trained = {normalised(it.prompt) for it in early.train + later.train}
    assert not trained & {normalised(it.prompt) for it in early.held_out + later.held_out}
    # Versions on disk were trained by this very split.
    assert " ".join(it.key for it in split(many("a", 20)).held_out) == "a16 a5 a17 a10 a9 a2"


def test_the_shortfall_says_how_much_more():
    assert "Collect 8 more" in shortfall(many("a", FEWEST_EXAMPLES - 8))
    assert shortfall(many("a", 100)) is None
    one_prompt = [Example(str(n), None, "hello", f"answer {n}") for n in range(100)]
    assert "with new prompts" in shortfall(one_prompt)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_general_set_is_apart_from_all_that_is_tuned_on(language):
    general = everyday("general", language)
    tuned = everyday("anchors", language) + everyday("reserve", language)
    assert len(general) >= 60
    assert detect_list([turn.reply for turn in general]) == language
    assert not {normalised(it.prompt) for it in general} & {normalised(it.prompt) for it in tuned}
    corrected = Example("", None, f"{general[0].prompt}!", "something else")
    assert everyday("general", language, [corrected]) == general[1:]
