import pytest

from nlp.sentiment.cleaning import Cleaner
from nlp.text.segment import segment


def words(text, hint=None, **cleaning):
    return " ".join(Cleaner(**cleaning).prepare(text, hint).words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("转发微博", ""),
        ("轉發微博 支持//@小明_A:同意//@Bob：好", "支持 同意 好"),
        ("回复@小明:谢谢 @小红 @bob很棒", "谢谢 很棒"),
        ("好看https://t.cn/A6Pz?x=1&y=2真的 http://t.cn/x[心]", "好看 真的 [心]"),
        ("2018年4月21日下雨，2018-04-22 和4月23号也是", "下雨 和 也 是"),
        ("#周末#【新闻】很好{%北京%}", "周末 新闻 很 好 北京"),
        (
            "啊...啊。。。啊……啊！！啊!!!!啊？？？啊?!啊！？",
            "啊 ... 啊 ... 啊 ... 啊 !!! 啊 !!! 啊 ??? 啊 ?! 啊 ?!",
        ),
        ("《好》，“好”、（好）！good, right?", "好 好 好 good right"),
        ("我不喜欢😭😭[泪][笑cry]👍🏽❤️", "我 不 喜欢 😭 😭 [泪] [笑cry] 👍 ❤"),
        ("I DON’T like ＩＴ :( T_T <3", "i don't like it :( t_t <3"),
        ("<@123> <@!4> <@&5> <#6> <t:17:R> hi <:sad_cat:789><a:Yay:1>", "hi :sad_cat: :yay:"),
        ("RT @some_one: awww... see you at 3:30", "awww ... see you at 3 30"),
        ("fish &amp; chips:) note:(a)", "fish chips :) note a"),
        ("図書館は楽しくない", "図書館 は 楽しく ない"),
        ("\0\ud800\u200b ，。", ""),
    ],
)
def test_noise_goes_and_feeling_stays(text, expected):
    assert words(text) == expected


def test_traditional_script_is_read_as_simplified_and_japanese_is_left_alone():
    cleaner = Cleaner()
    traditional, simplified = "因爲看著這裏的風景，很開心[淚]", "因为看着这里的风景，很开心[泪]"
    assert cleaner.prepare(traditional) == cleaner.prepare(simplified)
    assert words("感動した") == "感動 し た"
    assert words("感動", "ja") == "感動"


def test_spans_find_each_word_as_it_was_written():
    text = "@誰 這個ＡＰＰ真難用。。。 https://a.b/c SO Bad"
    spans = Cleaner().prepare(text).spans
    assert "|".join(text[start:end] for start, end in spans) == "這個|ＡＰＰ|真|難|用|。。。|SO|Bad"


def test_a_user_dictionary_serves_its_own_model_alone():
    text = "蓝瘦香菇为你打call"
    before = segment(text, "zh")
    assert words(text, dictionary={"藍瘦香菇": None, "打Call": 50}) == "蓝瘦香菇 为 你 打call"
    assert "蓝瘦香菇" not in words(text)
    assert segment(text, "zh") == before


def test_emoticons_can_be_left_out():
    assert words("好[哈哈]😀 :) <:joy:1>", emoticons=False) == "好"
