import pytest
import torch

from nlp.chat.model import Decoding, Prompt
from nlp.chat.transformer import engine
from nlp.chat.transformer.batch import prompt_ids
from nlp.chat.transformer.chat import TransformerChat
from nlp.chat.transformer.folder import WEIGHTS, Trained
from nlp.chat.transformer.network import Shape, Transformer
from nlp.chat.transformer.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from nlp.errors import OshaberiError
from tests.chat_models import DEVICES, interleaved


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.learn(["Hello there, how are you?", "図書館に行きます。"] * 5, "ja", 400)


@pytest.fixture(params=[True, False], ids=["copying", "classic"])
def trained(request, vocabulary):
    torch.manual_seed(0)
    network = Transformer(Shape(2, 32, 4, 64, dropout=0.1, copy=request.param), len(vocabulary))
    return Trained(network.eval(), vocabulary, max_len=20)


def uncached(network, prompt, reply):
    memory = network.encode(torch.tensor([prompt]))
    return network.predict(network.decode(torch.tensor([reply]), memory), memory)[0]


@pytest.mark.parametrize(
    "text", ["Hello, McQueen! It's 3.5°C.", "図書館でRustを読む。", "鬱 🦩 한글"]
)
def test_any_text_comes_back_as_it_went_in(vocabulary, text):
    assert vocabulary.decode(vocabulary.encode(text)) == text


def test_segmented_text_is_the_same_text_and_no_piece_spans_two_words(vocabulary):
    pieces = vocabulary.encode("図書館 に 行き ます 。")
    assert pieces == vocabulary.encode("図書館に行きます。")
    assert [vocabulary.decode([piece]) for piece in pieces] == [
        "図書館",
        "に",
        "行き",
        "ます",
        "。",
    ]


def test_half_a_character_is_dropped(vocabulary):
    assert vocabulary.decode(vocabulary.encode("に🦩")[:-1]) == "に"


@pytest.mark.parametrize("device", DEVICES)
def test_cached_greedy_decoding_equals_a_plain_loop(trained, monkeypatch, device):
    monkeypatch.setattr(engine, "OPENING_PIECES", 0)
    monkeypatch.setattr(engine, "NO_REPEAT", 99)
    prompt, reply = prompt_ids(trained.vocabulary.encode("Hello there"), 20), [START]
    while len(reply) <= 12:
        scores = uncached(trained.network, prompt, reply)[-1].detach()
        scores[[PAD, UNKNOWN, START]] = -torch.inf
        reply.append(int(scores.argmax()))
    trained.network.to(device)
    written = TransformerChat(trained).engine.write(prompt, Decoding(max_tokens=12), attempt=0)
    assert interleaved([written]) == [reply[1:]]


def test_replies_that_join_and_leave_a_batch_are_as_they_are_alone(trained):
    model = TransformerChat(trained)
    asked = [([9, 8, END], 12), ([40, 41, 42, 43, 44, END], 3), ([END], 9), ([70, END], 7)]

    def writing():
        return [model.engine.write(prompt, Decoding(limit), 0) for prompt, limit in asked]

    alone = [interleaved([each])[0] for each in writing()]
    assert [len(each) for each in alone] == [12, 3, 9, 7]
    assert interleaved(writing()) == interleaved(writing(), every=2) == alone


def test_a_large_network_is_rounded_unless_that_changes_its_answers(trained, monkeypatch, caplog):
    monkeypatch.setattr(engine, "ROUNDED_FROM_WEIGHTS", 0)
    caplog.set_level("INFO")
    TransformerChat(trained)
    assert not caplog.text
    trained.network.embedding.weight.data[:, 0] += 500  # leaves no bits for the other columns
    TransformerChat(trained)
    assert "runs in float32" in caplog.text


def test_each_cached_step_equals_the_whole_pass(trained):
    network, prompt, reply = trained.network, [9, 8, 9, END], [START, 5, 9, 7]
    memory = network.encode(torch.tensor([prompt]))
    steps = [
        network.predict(network.decode(torch.tensor([[each]]), memory), memory)[0, 0]
        for each in reply
    ]
    torch.testing.assert_close(torch.stack(steps), uncached(network, prompt, reply))
    torch.testing.assert_close(torch.stack(steps).exp().sum(-1), torch.ones(4))


def test_padding_changes_nothing_and_order_does(trained):
    plain = uncached(trained.network, [9, 8, END], [START, 5])
    padded = uncached(trained.network, [9, 8, END, PAD, PAD], [START, 5, PAD])
    torch.testing.assert_close(padded[:2], plain)
    assert not torch.allclose(uncached(trained.network, [8, 9, END], [START, 5]), plain)


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 0), (True, 0.01)])
def test_a_saved_model_scores_the_same(trained, tmp_path, int8, tolerance):
    trained.save(tmp_path, int8=int8)
    before, after = (
        TransformerChat(each).score(Prompt("Hello", "en"), ["図書館に行きます。"])[0]
        for each in (trained, Trained.load(tmp_path))
    )
    assert after.log_likelihood == pytest.approx(before.log_likelihood, rel=tolerance)


def test_a_truncated_model_is_refused_by_name(trained, tmp_path):
    trained.save(tmp_path)
    (tmp_path / WEIGHTS).write_bytes((tmp_path / WEIGHTS).read_bytes()[:-9])
    with pytest.raises(OshaberiError, match=f"{tmp_path} is not a whole model"):
        Trained.load(tmp_path)


@pytest.mark.parametrize(
    ("raw", "written"),
    [
        ("i do . how about you", "I do. How about you?"),
        ("what a day", "What a day."),
        ("nice :)", "Nice :)"),
        ("你也去吗", "你也去吗？"),
        ("いいですね", "いいですね。"),
    ],
)
def test_replies_are_spaced_cased_and_punctuated(trained, monkeypatch, raw, written):
    monkeypatch.setattr(
        engine.TransformerEngine, "write", lambda *_: trained.vocabulary.encode(raw)
    )
    assert list(TransformerChat(trained).generate(Prompt("?", "en"), Decoding()))[-1] == written
