import pytest

from nlp.text.clean import clean
from nlp.text.language import detect, is_traditional
from nlp.text.segment import segment


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("what does 猫 mean in English?", "en"),
        (r"¯\_(ツ)_/¯ no idea", "en"),
        ("好的(・ω・)ノ", "zh"),
        ("我喜欢Python和Rust", "zh"),
        ("謝謝你", "zh"),
        ("今天天氣真好", "zh"),
        ("奈雪の茶很好喝", "zh"),
        ("看 https://example.com/some/long/path 这个", "zh"),
        ("我最近在看ドラえもん，你看过吗", "zh"),
        ("好的(ﾉﾟ▽ﾟ)ﾉ", "zh"),
        ("你好(｡･ω･｡)ﾉﾞ", "zh"),
        ("What does こんにちは mean?", "en"),
        ("do you know @さくら?", "en"),
        ("lol (ノಠ益ಠ)ノ彡┻━┻", "en"),
        ("The Last of Us Part IIは？", "ja"),
        ("Apex Legends やる？", "ja"),
        ("友好的な人", "ja"),
        ("私の猫", "ja"),
        ("元気", "ja"),
        ("ラーメン", "ja"),
        ("ｱﾘｶﾞﾄｳ", "ja"),
        ("Python と Rust どっち？", "ja"),
    ],
)
@pytest.mark.parametrize("hint", ["en", "zh", "ja"])
def test_script_decides_whoever_speaks(text, language, hint):
    assert detect(text, [hint]) == language


@pytest.mark.parametrize("text", ["了解", "大丈夫", "😀", "123", "www", "OK", "慶應"])
@pytest.mark.parametrize("hint", ["zh", "ja"])
def test_the_speaker_decides_what_script_cannot(text, hint):
    assert detect(text, [None, hint, "zh", "ja"]) == hint


def test_chinese_scripts():
    assert [is_traditional(text) for text in ("謝謝", "谢谢", "你好")] == [True, False, None]


def test_clean_drops_what_no_tool_can_take():
    assert clean("\ufeff a\0b\ud800\x1b[0m\r\nか\u3099 👨‍👩‍👧 ") == "ab[0m\nが 👨‍👩‍👧"


def test_segmenting_keeps_words_whole_and_loses_nothing():
    assert segment("図書館に行く。OK then", "ja") == ["図書館", "に", "行く", "。", "OK", " then"]
    assert segment("我喜欢图书馆 :)", "zh") == ["我", "喜欢", "图书馆", " :)"]
