"""`train sentiment`, `eval sentiment` and `sentiment`, in this process."""

import csv
import io
import json
import os
import random
from dataclasses import replace
from itertools import product

import pytest
import torch
from typer.testing import CliRunner

from bot.cli import app
from bot.cli.sentiment import sentiment
from nlp.errors import OshaberiError
from nlp.sentiment import sources
from nlp.sentiment.words import ARCHITECTURES
from training.sentiment.evaluate import true_labels
from training.sentiment.material import Example
from training.sentiment.options import Layout, Options
from training.sentiment.sheet import Sheet
from training.sentiment.targets import Targets
from training.sentiment.trainer import train

THINGS = "电影 天气 晚饭 手机 房间 老师 比赛 咖啡 音乐 工作".split()  # noqa: SIM905
TIMES = ["今天", "昨天", "这次", "上次"]
FEELINGS = {0: ["糟糕", "讨厌"], 1: ["很棒", "喜欢"]}
POSTS = [
    (label, f"{time}的{thing}{feeling}")
    for label, feelings in FEELINGS.items()
    for time, thing, feeling in product(TIMES, THINGS, feelings)
]


def write(path, rows):
    path.write_text("label,text\n" + "".join(f"{label},{text}\n" for label, text in rows), "utf-8")
    return path


def run(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records(*arguments, stdin=None):
    return [json.loads(line) for line in run(*arguments, "--json", stdin=stdin).splitlines()]


def no_encoder():
    raise AssertionError("A plain model has no use for the encoder")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # tiny steps spend longer waking a second thread than using it
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentiment")
    options = Options((write(folder / "posts.csv", POSTS),), folder / "model", epochs=2)
    train(options, no_encoder, "cpu")
    return options.out


def test_it_learns_and_leaves_pictures_and_held_out_texts(model):
    [figures] = records("eval", "sentiment", model / "held-out.jsonl", "--model", model)
    assert (figures["rows"], figures["accuracy"], figures["macro_f1"]) == (16, 1, 1)
    for name in ("loss.png", "confusion.png"):
        assert (model / name).read_bytes().startswith(b"\x89PNG")
    with pytest.raises(OshaberiError, match="will not overwrite"):
        run("train", "sentiment", model / "held-out.jsonl", "--out", model)


def test_figures_are_worked_out_rightly(model, tmp_path):
    rows = [(1, "电影很棒"), (1, "喜欢咖啡"), (1, "天气糟糕"), (0, "讨厌工作")]
    [figures] = records("eval", "sentiment", write(tmp_path / "a.csv", rows), "--model", model)
    assert figures["accuracy"] == 3 / 4
    assert figures["macro_f1"] == pytest.approx((4 / 5 + 2 / 3) / 2)
    assert figures["polarity"] == pytest.approx((2 / 3 + 1) / 2)
    with pytest.raises(OshaberiError, match="has the label 'angry'"):
        run("eval", "sentiment", write(tmp_path / "b.csv", [("angry", "哼")]), "--model", model)


def test_a_text_or_a_line_at_a_time(model):
    assert run("sentiment", "这个电影很棒", "--model", model).startswith("positive ")
    answers = records("sentiment", "--model", model, stdin="討厭這個\n\n")
    assert [(each["text"], each["words"][:1]) for each in answers] == [
        ("討厭這個", ["討厭"]),
        ("", []),
    ]
    assert answers[0]["label"] == "negative"
    assert answers[1]["scores"] == {"negative": 0.5, "positive": 0.5}


def test_a_file_of_0_and_1_is_not_read_by_a_models_stars(model, tmp_path):
    classifier = sources.load(str(model), no_encoder, "cpu")
    classifier.design = replace(classifier.design, names={"1": "negative", "5": "positive"})
    for low, high in ((0, 1), (1, 5)):
        sheet = Sheet.read(write(tmp_path / "a.csv", [(low, "糟糕"), (high, "很棒")]), Layout())
        assert true_labels(sheet, classifier) == ["negative", "positive"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_standard_input_is_read_as_it_was_saved(model, encoding):
    texts = ["今天的天气真是糟糕，我很讨厌", "这个电影很棒，大家都喜欢"]
    answers = records("sentiment", "--model", model, stdin="\r\n".join(texts).encode(encoding))
    assert [each["text"] for each in answers] == texts


def test_a_pipe_is_answered_line_by_line_until_one_is_not_utf8(model, monkeypatch, capsys):
    reading, writing = os.pipe()
    with os.fdopen(reading) as pipe, os.fdopen(writing, "wb", buffering=0) as still_open:
        still_open.write("很棒\n".encode("utf-8-sig") + "很棒\n".encode("gb18030"))
        monkeypatch.setattr("sys.stdin", pipe)
        with pytest.raises(OshaberiError, match="line 2: not valid UTF-8"):
            sentiment(model=str(model), as_json=True)
    assert json.loads(capsys.readouterr().out)["text"] == "很棒"


def test_a_file_gets_label_columns_and_no_formulas(model, tmp_path):
    (file := tmp_path / "a.csv").write_bytes("编号;评论\n-1;=很棒\n2;讨厌\n3;\n".encode("gb18030"))
    command = "sentiment", "--model", model, "--file", file
    rows = list(csv.reader(io.StringIO(run(*command))))
    assert rows[0] == ["编号", "评论", "predicted_label", "score_negative", "score_positive"]
    assert [row[:3] for row in rows[1:3]] == [
        ["-1", "'=很棒", "positive"],
        ["2", "讨厌", "negative"],
    ]
    assert [each["text"] for each in records(*command)] == ["=很棒", "讨厌", ""]
    run(*command, "--out", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text("utf-8") == "\ufeff" + run(*command)
    with pytest.raises(OshaberiError, match="new file"):
        run(*command, "--out", file)


def test_labels_that_follow_emoticons_are_exposed(tmp_path, caplog):
    coin = random.Random(0)
    rows = [(n := coin.randrange(2), text + ["[泪]", "[哈哈]"][n]) for _, text in POSTS]
    file = write(tmp_path / "a.csv", rows)
    [figures] = records("train", "sentiment", file, "--out", tmp_path / "m", "--epochs", 1)
    assert "only emoticons gets 100.0% right" in caplog.text
    assert figures["accuracy"] == 1
    assert figures["accuracy_without_emoticons"] < 0.8


def test_a_bilstm_keeps_its_labels_dictionary_and_cleaning(tmp_path, caplog):
    plain = [(2, f"{time}的{thing}") for time, thing in product(TIMES, THINGS)]
    file, out = write(tmp_path / "a.csv", POSTS + plain), tmp_path / "m"
    (tmp_path / "words.txt").write_text("的电影", "utf-8")
    options = "--arch bilstm --epochs 2 --labels 坏,好,平 --no-emoticons --user-dict"
    run("train", "sentiment", file, "--out", out, *options.split(), tmp_path / "words.txt")
    assert "leak" not in caplog.text
    (tmp_path / "words.txt").unlink()
    classifier = sources.load(str(out), no_encoder, "cpu")
    assert classifier.design.cleaner.prepare("你的电影[泪]").words == ["你", "的电影"]
    assert classifier.explain("今天的天气很棒").label == "好"
    assert records("eval", "sentiment", file, "--model", out)[0]["accuracy"] > 0.9


def test_the_encoder_carries_what_it_learns_to_another_language(tmp_path):
    file, out = write(tmp_path / "a.csv", POSTS[::4]), tmp_path / "m"
    options = "--encoder --balance --epochs 1 --encoder-epochs 2"
    run("train", "sentiment", file, "--out", out, *options.split())
    answers = records("sentiment", "--model", out, stdin="The film was great\nThe film was awful\n")
    assert answers[0]["scores"]["positive"] > answers[1]["scores"]["positive"] + 0.1


def test_it_stops_early_when_there_is_nothing_to_learn(tmp_path, caplog):
    coin = random.Random(0)
    file = write(tmp_path / "a.csv", [(coin.randrange(2), text) for _, text in POSTS[:40]])
    with caplog.at_level("INFO"):
        train(Options((file,), tmp_path / "m", epochs=50, patience=1), no_encoder, "cpu")
    assert caplog.text.count("Stopping early") == 2


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_padding_changes_nothing(arch):
    network = ARCHITECTURES[arch](list("abcdef"), 3).eval()
    ids = torch.tensor([[2, 3, 0, 0, 0, 0, 0], [4, 5, 6, 7, 2, 3, 4]])
    alone = network(ids[:1, :2], ids[:1, :2] > 0)
    torch.testing.assert_close(network(ids, ids > 0)[:1], alone)


def test_balance_does_not_hold_a_label_against_a_file_that_never_uses_it():
    files = {"two": "ac", "three": "abc"}
    examples = [Example("", label, None, file) for file in files for label in files[file]]
    losses = Targets.of(examples, list("abc"), balance=True).losses(torch.tensor([[0.0, 9, 0]] * 5))
    assert losses[0] == pytest.approx(0.693, abs=1e-3)
    assert losses[2] > 9
    with pytest.raises(OshaberiError, match="only one label"):
        Targets.of(examples[1:], list("abc"), balance=True)


def test_calibration_tempers_an_expert_that_is_too_sure():
    examples = [Example("", "a" if n % 5 else "b", None, "") for n in range(500)]
    examples += [each._replace(label="b" if each.label == "a" else "a") for each in examples]
    logits = torch.tensor([[5.0, 0]] * 500 + [[0, 5.0]] * 500)  # 99% sure, and 80% right
    trust, bias, _ = Targets.of(examples, ["a", "b"], balance=False).calibrate([logits])
    assert (logits[0] * trust + bias).softmax(0)[0] == pytest.approx(0.8, abs=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_model_trained_on_a_gpu_serves_on_a_cpu(tmp_path, arch):
    options = Options((write(tmp_path / "a.csv", POSTS),), tmp_path / "m", arch=arch)
    train(options, no_encoder, "cuda")
    assert sources.load(str(options.out), no_encoder, "cpu").explain("很棒").label == "positive"
