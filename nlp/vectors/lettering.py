"""Words made ready to draw: in a font that has them, wrapped, and measured in ems."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path

import regex
from matplotlib import get_data_path
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.textpath import text_to_path
from noto_cjk_sans_jp_regular import FONT_PATH

LINE_HEIGHT = 1.3
_LINE_WIDTH = 16
_LINES_IN_ALL = 100  # shared among a picture's labels, so a few long ones are shown whole

# Both are packaged, so a picture is the same on every machine. DejaVu has the accents and
# alphabets that Noto's CJK font lacks.
CJK_FONT = Path(str(FONT_PATH))
_FONTS = (CJK_FONT, Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
# Marks that survive composition can be piled up into the line above.
_UNDRAWN = regex.compile(r"(?V1)[[\p{Cc}\p{Cf}\p{Cs}\p{M}\p{Emoji_Modifier}]--\s]")


@dataclass(frozen=True)
class Label:
    lines: tuple[str, ...]
    font: Path
    width: float

    @property
    def height(self) -> float:
        return len(self.lines) * LINE_HEIGHT


def letter(words: Sequence[str]) -> list[Label]:
    """The labels of one picture."""
    return [_label(word, max(1, _LINES_IN_ALL // len(words))) for word in words]


def _label(word: str, most_lines: int) -> Label:
    text = _UNDRAWN.sub("", unicodedata.normalize("NFC", word))
    font = max(_FONTS, key=lambda font: sum(ord(char) in _characters(font) for char in text))
    text = "".join(char if ord(char) in _characters(font) else _stand_in(char) for char in text)
    lines = _wrap(" ".join(text.split()) or "□", font, most_lines)
    return Label(lines, font, max(_width(line, font) for line in lines))


def _stand_in(char: str) -> str:
    """What to draw for a character that the font lacks. Names tell one emoji from another."""
    if char.isspace():
        return " "
    if "🇦" <= char <= "🇿":  # a flag is its country's code in these letters
        return chr(ord(char) - ord("🇦") + ord("A"))
    return f"[{unicodedata.name(char).lower()}]" if unicodedata.category(char) == "So" else "□"


def _wrap(text: str, font: Path, most_lines: int) -> tuple[str, ...]:
    fit = _fitting(text, font, _LINE_WIDTH)
    if fit == len(text):
        return (text,)
    if most_lines == 1:  # the middle goes, since phrases that start alike differ at the end
        head, tail = (_fitting(end, font, (_LINE_WIDTH - 1) / 2) for end in (text, text[::-1]))
        return (f"{text[:head].rstrip()}…{text[-tail:].lstrip()}",)
    space = text.rfind(" ", fit // 2, fit + 1)
    cut = space if space > 0 else fit
    return (text[:cut], *_wrap(text[cut:].lstrip(), font, most_lines - 1))


def _fitting(text: str, font: Path, width: float) -> int:
    """How many characters from the start of `text` fit in `width`."""
    return sum(end <= width for end in accumulate(_advance(char, font) for char in text))


@lru_cache(4096)
def _advance(char: str, font: Path) -> float:
    return _width(f"|{char}|", font) - _width("||", font)  # alone, only its ink would count


def _width(line: str, font: Path) -> float:
    one_em = FontProperties(fname=font, size=1)
    return text_to_path.get_text_width_height_descent(line, one_em, ismath=False)[0]


@cache
def _characters(font: Path) -> frozenset[int]:
    return frozenset(get_font(font).get_charmap())
