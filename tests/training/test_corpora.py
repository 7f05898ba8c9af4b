import csv
import gzip
import io
import json
import zipfile

import pytest

from nlp.errors import OshaberiError
from training.corpora import Corpus, read_corpus, write_corpus

PAIRS = [("Hi, you", "Hello"), ("元気？", "はい")]
LINES = (
    "L3 +++$+++ u0 +++$+++ m0 +++$+++ ANN +++$+++ Ask my fiancée.\n"
    "L2 +++$+++ u1 +++$+++ m0 +++$+++ BOB +++$+++ But I—\n"
    "L1 +++$+++ u0 +++$+++ m0 +++$+++ ANN +++$+++ No.\n"
    "L4 +++$+++ u1 +++$+++ m0 +++$+++ BOB +++$+++\n"
)
CONVERSATIONS = (
    "u0 +++$+++ u1 +++$+++ m0 +++$+++ ['L1', 'L2', 'L3']\n"
    "u0 +++$+++ u1 +++$+++ m0 +++$+++ ['L1', 'L4']\n"
)
CORNELL = [("No.", "But I—", "Ask my fiancée."), ("No.", "")]
EXPORT_KEYS = "time,platform,chat,author,language,model,latency_ms,prompt,reply,trainable"


@pytest.fixture
def save(tmp_path):
    def save(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text.encode(encoding)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return save


def messages(*turns):
    listed = [{"role": role, "content": content} for role, content in turns]
    return json.dumps({"messages": listed}) + "\n"


def export_rows(*rows):
    front = ["2025-01-02T03:04:05Z", "telegram", 1, 2, "en", "builtin", 30]
    return [[*front, *row] for row in rows]


class TestJsonLines:
    def test_drops_system_messages_and_joins_runs_of_one_role(self, save):
        text = messages(
            ("system", "Be kind."),
            ("user", " Hi "),
            ("user", "there"),
            ("assistant", [{"type": "text", "text": "Hello \ud83d"}]),
        )
        assert read_corpus(save("a.jsonl", text)) == Corpus([("Hi\nthere", "Hello")])

    def test_a_blank_turn_makes_no_pair_of_its_neighbours(self, save):
        text = messages(("user", "a"), ("assistant", None), ("user", "b"), ("assistant", "c"))
        assert read_corpus(save("a.jsonl", text)).conversations == [("b", "c")]

    def test_what_is_written_reads_back(self, tmp_path):
        conversations = [("a\u2028b", "二\n行", "c"), *PAIRS]
        path = tmp_path / "held-out.jsonl"
        write_corpus(path, conversations)
        assert read_corpus(path).conversations == conversations
        roles = [each["role"] for each in json.loads(path.read_bytes().split(b"\n")[0])["messages"]]
        assert roles == ["user", "assistant", "user"]


class TestTables:
    @pytest.mark.parametrize(
        "text",
        [
            '"Hi, you",Hello\n元気？,はい\n',
            "Hi, you\tHello\n元気？\tはい",
            "Hi, you;Hello\n\n;\n元気？;はい\n",
            'Prompt, Reply\r\n"Hi, you", Hello\r\n元気？, はい\r\n',
            "id;回答;问题\n1;Hello;Hi, you\n2;はい;元気？\n",
            "My chats, 2025\n\n質問\t応答\t\nHi, you\tHello\t\n元気？\tはい\t\n",
            'My chats,\n"Hi, you",Hello\nunanswered,\n元気？,はい\n',
            'user,User input,bot_response\nann,"Hi, you",Hello\nbob,元気？,はい\n',
            "q;a\nHi, you;Hello\nq;a\n元気？;はい\n",
        ],
    )
    @pytest.mark.parametrize(
        ("name", "encoding"), [("a.csv", "utf-8-sig"), ("a.txt.gz", "utf-16"), ("a.tsv", "gb18030")]
    )
    def test_every_layout_gives_the_same_pairs(self, save, text, name, encoding):
        assert read_corpus(save(name, text, encoding)) == Corpus(PAIRS)

    def test_rows_chain_where_a_reply_is_the_next_prompt(self, save):
        path = save("a.csv", "one,two\ntwo,three\nfour,five\n")
        assert read_corpus(path).conversations == [("one", "two", "three"), ("four", "five")]

    def test_tsv_may_be_quoted_or_not(self, save):
        quoted, bare = '"two\nlines"\t"a ""b"""\n', '"Hi," I said\t"Oh\n'
        assert read_corpus(save("a.tsv", quoted)).conversations == [("two\nlines", 'a "b"')]
        assert read_corpus(save("a.tsv", bare)).conversations == [('"Hi," I said', '"Oh')]

    def test_apostrophes_stay_in_other_peoples_files(self, save):
        path = save("a.csv", "prompt,reply\n'=1,''tis\n")
        assert read_corpus(path).conversations == [("'=1", "''tis")]


class TestOurExport:
    def test_json_lines(self, save):
        rows = export_rows(("'=1", "one", True), ("secret", "oh", False))
        records = (dict(zip(EXPORT_KEYS.split(","), row, strict=True)) for row in rows)
        text = "\n".join(map(json.dumps, records))
        assert read_corpus(save("log.jsonl", text)) == Corpus([("'=1", "one")], 1, exported=True)

    def test_csv(self, save):
        text = io.StringIO()
        csv.writer(text).writerows(
            export_rows(
                ("'=1+1", "''tis two", "true"),
                ("'＠you", "'\rhm", "TRUE"),
                ("secret", "oh", "FALSE"),
            )
        )
        path = save("log.csv", f"{EXPORT_KEYS}\r\n{text.getvalue()}", "utf-8-sig")
        assert read_corpus(path) == Corpus(
            [("=1+1", "'tis two"), ("＠you", "hm")], 1, exported=True
        )

    def test_nothing_trainable_is_counted_and_no_error(self, save):
        path = save("log.jsonl", '{"prompt": "a", "reply": "b", "trainable": "false"}')
        assert read_corpus(path) == Corpus([], untrainable=1)


class TestAligned:
    @pytest.mark.parametrize("given", ["", "user.txt.gz", "system.txt"])
    def test_blanks_never_shift_the_alignment(self, tmp_path, save, given):
        save("user.txt.gz", "\na\u2028b\n\nlost\nc\x0cd\n\n\n")
        save("system.txt", "lost\r\nはい\r\n\r\n\r\nいいえ", "cp932")
        expected = [("a\u2028b", "はい"), ("c\x0cd", "いいえ")]
        assert read_corpus(tmp_path / given).conversations == expected

    def test_unequal_line_counts(self, tmp_path, save):
        save("user.txt", "a\nb\nc\n")
        save("system.txt", "x\ny\n\n")
        with pytest.raises(OshaberiError, match=r"user.txt, line 3: .*3 lines.*system.txt has 2"):
            read_corpus(tmp_path)


class TestCornell:
    @pytest.mark.parametrize("given", ["", "movie_lines.txt", "movie_conversations.txt"])
    def test_folder_or_either_file(self, tmp_path, save, given):
        save("movie_lines.txt", LINES, "cp1252")
        save("movie_conversations.txt", CONVERSATIONS)
        assert read_corpus(tmp_path / given).conversations == CORNELL

    def test_zip_and_the_folder_it_unpacks_to(self, tmp_path):
        with zipfile.ZipFile(tmp_path / "cornell.zip", "w") as archive:
            archive.writestr("the corpus/movie_lines.txt", LINES.encode("cp1252"))
            archive.writestr("the corpus/movie_conversations.txt", CONVERSATIONS)
            archive.writestr("the corpus/README.txt", "Read me")
            archive.writestr("__MACOSX/the corpus/._movie_lines.txt", b"\x00\x05\x16\x07")
            archive.extractall(tmp_path / "unpacked")
        assert read_corpus(tmp_path / "cornell.zip").conversations == CORNELL
        assert read_corpus(tmp_path / "unpacked").conversations == CORNELL

    @pytest.mark.parametrize(
        ("lines", "conversations", "message"),
        [
            (LINES + "L5 +++$+++ u0", CONVERSATIONS, "movie_lines.txt, line 5: expected 5 fields"),
            (LINES, CONVERSATIONS.replace("L4", "L9"), "conversations.txt, line 2: 'L9' is not"),
            (LINES, CONVERSATIONS[:-4], "conversations.txt, line 2: the list of lines is broken"),
        ],
    )
    def test_broken_rows(self, tmp_path, save, lines, conversations, message):
        save("movie_lines.txt", lines)
        save("movie_conversations.txt", conversations)
        with pytest.raises(OshaberiError, match=message):
            read_corpus(tmp_path)


class TestChatterBot:
    @pytest.mark.parametrize("name", ["a.yml", "a.yaml.gz", "a.txt"])
    def test_every_scalar_stays_text(self, save, name):
        text = "categories: [x]\nconversations:\n- - yes\n  - no\n  - 007\n- [1.10, null]\n"
        expected = [("yes", "no", "007"), ("1.10", "null")]
        assert read_corpus(save(name, text)).conversations == expected

    def test_a_folder_is_read_in_order(self, tmp_path, save):
        save("b/z.yaml", "conversations:\n- [c, d]")
        save("a.yml", "conversations:\n- [a, b]")
        save("._a.yml", "\x00\x05")
        save("settings.yml", "name: bot")
        assert read_corpus(tmp_path).conversations == [("a", "b"), ("c", "d")]

    def test_tags_build_nothing(self, save):
        path = save("a.yml", "conversations:\n- !!python/object/apply:operator.add [a, b]")
        assert read_corpus(path).conversations == [("a", "b")]

    def test_a_missing_dash_is_skipped_with_a_warning(self, save, caplog):
        path = save("a.yml", "conversations:\n- [a, b]\n- Who?\n  - Me.\n")
        assert read_corpus(path).conversations == [("a", "b")]
        assert "a.yml, line 3: skipped" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", messages(("user", "a")) + '\n{"messages": [', "line 3: broken JSON"),
        ("a.jsonl", '{"messages": [{"role": "user"}]}', "line 1: not a conversation"),
        ("a.jsonl", '{"text": "a"}', "line 1: not a conversation"),
        ("a.jsonl", "[1]", "line 1: not a conversation"),
        ("a.jsonl", '{"prompt": "a", "reply": "b", "trainable": null}', "line 1: `trainable`"),
        ("a.csv", 'prompt,reply\n"two\nlines",b\nHi, you,Hello\n', "line 4: expected 2 columns"),
        ("a.csv", "one,two\nalone\n", "line 2: expected 2 columns and found 1"),
        ("a.csv", 'prompt,reply\na,"b\nc,d\n', "line 2: broken quoting"),
        ("a.csv", "1,2,3\n4,5,6\n", "line 1: cannot tell which of 3 columns"),
        ("a.csv", "prompt,reply,trainable\na,b,\n", "line 2: `trainable`"),
        ("a.csv", "prompt,reply\n", "holds no prompt with a reply"),
        ("a.txt", "", "holds no prompt with a reply"),
        ("a.yml", "conversations:\n- - a\n - b\n", "line 3: broken YAML"),
        ("a.yml", "conversations:\n- - a\n  - Note: b\n", "line 3: this turn is not plain text"),
        ("a.yml", "conversations:\n- - a\n  - b\x07\n", "line 3: YAML forbids"),
        ("a.yml", "conversations: hello", "line 1: not a list"),
        ("user.txt", "a\n", "needs system.txt"),
        ("a.zip", "PK", "Cannot unpack"),
        ("a.zip", None, "No such file"),
        ("user.txt", None, "No such file"),
    ],
)
def test_failures_are_one_line_that_names_the_file(tmp_path, save, name, text, message):
    path = tmp_path / name if text is None else save(name, text)
    with pytest.raises(OshaberiError, match=message) as caught:
        read_corpus(path)
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)


def test_cornells_emphasis_tags_are_not_speech(tmp_path):
    rows = [f"L{n} +++$+++ u +++$+++ m +++$+++ A +++$+++ <u>No</u> {n}\n" for n in (1, 2)]
    (tmp_path / "movie_lines.txt").write_text("".join(rows))
    (tmp_path / "movie_conversations.txt").write_text("u +++$+++ u +++$+++ m +++$+++ ['L1', 'L2']")
    assert read_corpus(tmp_path).conversations == [("No 1", "No 2")]
