import gzip

import pytest

from nlp.errors import OshaberiError
from nlp.text.files import read_text

ENGLISH = "prompt,reply\nHow’s the café?,It’s open – come along…\n"
CHINESE = "你今天过得怎么样？\n挺好的，谢谢你。\n"
JAPANESE = "今日は暑いですね。\nそうですね、外に出たくないです①\n"
CORNELL = (
    "L1 +++$+++ u0 +++$+++ m0 +++$+++ BILL +++$+++ Wait, Tom, I—\n"
    "L2 +++$+++ u1 +++$+++ m0 +++$+++ TOM +++$+++ Ask my fiancée.\n"
)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("repeats", [1, 2000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[
            (text, encoding)
            for text in (ENGLISH, CHINESE, JAPANESE, CORNELL)
            for encoding in ("utf-8", "utf-8-sig", "utf-16")
        ],
        (ENGLISH, "cp1252"),
        (ENGLISH, "utf-16-le"),
        (CORNELL, "cp1252"),
        (CHINESE, "gb18030"),
        ("你好,你好呀\n", "gb18030"),
        (JAPANESE, "gb18030"),
        (JAPANESE, "cp932"),
        ("おはよう,おはよう！\n", "cp932"),
        ("(╯°□°）╯︵ ┻━┻\n😂😂😂\n", "utf-8"),
        ("Hello\tHi\nZoë Rötî-Gaçlömî\tFine\n", "utf-8"),
        ("Put charset=cp1252 in the header\nMerci, Zoë\n", "utf-8"),
        ("", "utf-8"),
    ],
)
def test_any_saved_form_gives_the_same_text(tmp_path, text, encoding, repeats, pack):
    path = tmp_path / "saved"
    path.write_bytes(pack((text * repeats).replace("\n", "\r\n").encode(encoding)))
    assert read_text(path) == text * repeats


def test_one_curly_quote_in_a_long_english_file_is_not_a_kanji(tmp_path):
    text = "How are you today?\n" * 50 + "I don’t know.\n" + "Fine, thank you.\n" * 500
    path = tmp_path / "saved"
    path.write_bytes(text.encode("cp1252"))
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("data", "encoding", "text"),
    [("謝謝你".encode("big5"), "big5", "謝謝你"), (b"\xef\xbb\xbfa\rb", "utf-8", "a\nb")],
)
def test_a_given_encoding_overrules_detection(tmp_path, data, encoding, text):
    path = tmp_path / "saved"
    path.write_bytes(data)
    assert read_text(path, encoding) == text


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (None, None, "No such file"),
        (gzip.compress(b"hello")[:-6], None, "incomplete gzip"),
        (b"hello", "klingon", "no encoding called 'klingon'"),
        (b"hello", "hex", "no encoding called 'hex'"),
        (b"one\ntwo \x97\n", "utf-8", "line 2: not valid utf-8"),
        (JAPANESE.encode()[:-2] * 5, None, "Save it as UTF-8"),
    ],
)
def test_failures_name_the_file(tmp_path, data, encoding, message):
    path = tmp_path / "saved"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(OshaberiError, match=message) as caught:
        read_text(path, encoding)
    assert str(path) in str(caught.value)


def test_big5_as_excel_saves_it_in_taiwan(tmp_path):
    text, file = "請問你們幾點開門？\n每天早上九點開門，晚上十點休息。\n" * 5, tmp_path / "big5.txt"
    file.write_text(text, "big5")
    assert read_text(file) == text
