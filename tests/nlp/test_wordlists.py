import subprocess
import sys
from pathlib import Path

import pytest

from nlp.text.language import LANGUAGES
from nlp.vectors.presets import PRESETS
from nlp.vectors.wordlists import PRESET_NAMES, preset, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cat  dog\tcat", ["cat", "dog", "cat"]),
        ("猫\u3000犬\u3000cat\u3000dog", ["猫", "犬", "cat", "dog"]),
        ("a,b，c、d;e；f\r\ng,,", list("abcdefg")),
        ("new york, los  angeles", ["new york", "los angeles"]),
        ("new york\nparis", ["new york", "paris"]),
        ("cat dog, bird fish horse", ["cat dog", "bird fish horse"]),
        ("cat dog bird,\n", ["cat", "dog", "bird"]),
        ("猫 狗，コーヒー Tシャツ", ["猫", "狗", "コーヒー", "Tシャツ"]),
        ("東京 new york 大阪, paris", ["東京", "new york", "大阪", "paris"]),
        ('"new york" paris “los angeles”', ["new york", "paris", "los angeles"]),
        ('"paris, texas" rome oslo', ["paris, texas", "rome", "oslo"]),
        ('"new york" paris, rome', ["new york", "paris", "rome"]),
        ("「東京 タワー」『大阪』京都", ["東京 タワー", "大阪", "京都"]),
        ("'new year's eve' ‘ice cream’ tea", ["new year's eve", "ice cream", "tea"]),
        ("'tis don't dog’s", ["'tis", "don't", "dog’s"]),
        ('"cat dog', ["cat", "dog"]),
        ("$5 c++ 🍕", ["$5", "c++", "🍕"]),
        (' , "" " " \n', []),
        ("", []),
    ],
)
def test_words_are_split_as_people_type_them(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", PRESET_NAMES)
def test_every_preset_is_whole_in_every_language(name, language):
    words = preset(name, language)
    assert 15 <= len(set(words)) == len(words) <= 40
    assert all(word.isascii() == (language == "en") for word in words)
    assert all(preset(alias, language) == words for alias in PRESETS[name].aliases.split())


def test_presets_are_named_in_any_language():
    assert "法国" in preset("国家", "zh")
    assert "犬" in preset("動物", "ja")
    assert "dog" in preset("動物", "en")
    assert "red" in preset(" Colors ", "en")
    assert preset("cat", "en") is None
    assert preset("", "en") is None


def test_importing_is_light():
    code = "import sys, nlp.vectors.wordlists; assert not {'numpy', 'matplotlib'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
