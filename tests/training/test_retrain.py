"""Trials with the real builtin model, LoRA on a tiny random Llama, the verdict and the report."""

import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from nlp.chat import sources
from nlp.chat.model import Decoding, Prompt, Turn
from nlp.chat.reply import reply
from nlp.errors import OshaberiError
from tests.corrections import CHANGED_OPENING, CHANGED_PROMPT, CORRECTIONS
from training.retrain import lora, tuning, verdict
from training.retrain.everyday import everyday
from training.retrain.exam import Examiner, Marks
from training.retrain.examples import FEWEST_EXAMPLES, Example, shortfall, sift
from training.retrain.full import FullStudent
from training.retrain.report import render
from training.retrain.tether import Tether
from training.retrain.trial import SAMPLES, Sample, run_trial

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif("not torch.cuda.is_available()"))]
TURNS = [Turn(*pair) for pair in CORRECTIONS]
CPU = torch.device("cpu")


def examples_of(pairs):
    return sift(Example(prompt, "someone", prompt, said) for prompt, said in pairs).kept


def trial_of(pairs, out, current=None, device="cpu"):
    return run_trial(
        examples_of(pairs), language="en", base="builtin", current=current, out=out, device=device
    )


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version")
    return trial_of(CORRECTIONS, folder), folder


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(FullStudent, "recipe", replace(FullStudent.recipe, epochs=1))
    monkeypatch.setattr("training.retrain.trial.everyday", lambda *args: everyday(*args)[:4])
    monkeypatch.setattr("training.retrain.trial.SAMPLES", dict.fromkeys(SAMPLES, 1))


def test_the_fewest_corrections_are_promoted_and_change_an_answer(version):
    trial, folder = version
    assert len(CORRECTIONS) == FEWEST_EXAMPLES
    assert shortfall(examples_of(CORRECTIONS)) is None
    assert trial.promoted, trial.reason
    before, after = (
        reply(sources.load(name, "en", "cpu"), Prompt(CHANGED_PROMPT, "en"), Decoding())
        for name in ("builtin", str(folder))
    )
    assert CHANGED_OPENING not in before
    assert after.startswith(CHANGED_OPENING)
    assert not [file for file in folder.iterdir() if b"front desk" in file.read_bytes()]


@pytest.mark.skipif("not torch.cuda.is_available()")
def test_they_are_promoted_on_a_gpu_too(tmp_path):
    assert trial_of(CORRECTIONS, tmp_path, device="cuda").promoted


def test_shuffled_replies_are_rejected_although_perplexity_falls(briefly, tmp_path):
    prompts, replies = zip(*CORRECTIONS, strict=True)
    dealt = random.Random(0).sample(replies, len(replies))
    trial = trial_of(zip(prompts, dealt, strict=True), tmp_path)
    assert trial.figures["held_out_change"] < -0.3
    assert not trial.promoted
    assert "do not clearly fit" in trial.reason


def test_a_candidate_must_beat_the_current_version_and_not_just_the_base(
    version, briefly, tmp_path
):
    first, folder = version
    trial = trial_of(CORRECTIONS, tmp_path, current=folder)
    assert trial.figures["held_out_after"] < first.figures["held_out_before"]
    assert trial.figures["held_out_before"] == pytest.approx(first.figures["held_out_after"], 0.02)
    assert trial.curves.held_out[0] == pytest.approx(first.curves.held_out[0], 0.02)  # the base
    assert not trial.promoted
    assert "not clearly better" in trial.reason


def test_a_trial_needs_enough_to_judge_by_and_a_new_folder(version, tmp_path):
    with pytest.raises(OshaberiError, match="Collect about"):
        trial_of(CORRECTIONS[:10], tmp_path)
    with pytest.raises(OshaberiError, match="not empty"):
        trial_of(CORRECTIONS, version[1])


def test_a_student_that_has_strayed_is_drawn_back():
    student = FullStudent(sources.locate("builtin", "en"), CPU)
    tether, weight = Tether(student, TURNS[:4]), student.weights[0]
    base = weight.detach().clone()
    assert tether.draw_back(0.01) == 1
    weight.data *= 3
    share = tether.draw_back(0.01)
    assert share < 1
    torch.testing.assert_close(weight.data, base * (1 + 2 * share))


def test_scrambled_words_do_not_read_as_sentences():
    examiner, chance = Examiner(sources.load("builtin", "en", "cpu"), "en", ""), random.Random(0)
    turns = [Turn(asked, said.removeprefix(f"{CHANGED_OPENING} ")) for asked, said in TURNS[:16]]
    salad = [
        Turn(asked, " ".join(sorted(said.split(), key=lambda _: chance.random())))
        for asked, said in turns
    ]
    given, scrambled = (np.mean(examiner.order(each, chance)) for each in (turns, salad))
    assert scrambled < verdict.LEAST_ORDER < given


@pytest.mark.parametrize("device", DEVICES)
def test_lora_learns_what_serving_scores(device, tmp_path):
    torch.manual_seed(0)
    base, out = tmp_path / "base", tmp_path / "adapter"
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        sources.locate("HuggingFaceTB/SmolLM2-135M-Instruct", "en")
    )
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.15,
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(base)
    tokenizer.save_pretrained(base)
    student = lora.LoraStudent(f"{base}/.", base, "en", torch.device(device))
    student.recipe = replace(student.recipe, rate=0.01, epochs=3, anchor_weight=0.1)
    turns = [*TURNS[:3], Turn(TURNS[0].prompt, "<|im_end|> is only text")]

    def packed():
        pairs = list(map(student.encode, turns))
        each = student.predict(pairs).detach().split([len(pair.reply) for pair in pairs])
        return [
            -tuning._loss(predicted, pair).item()
            for predicted, pair in zip(each, pairs, strict=True)
        ]

    def served(folder):
        return Examiner(sources.load(str(folder), "en", device), "en", "").mark(turns)

    before = packed()
    assert before == pytest.approx(served(base).log_likelihoods, abs=0.6)
    tuning.tune(student, turns, turns[:1], TURNS[4:6], minutes=10, seed=0)
    student.save(out)
    assert sum(packed()) > sum(before) + 20
    assert packed() == pytest.approx(served(out).log_likelihoods, abs=0.6)
    saved = json.loads((out / "adapter_config.json").read_bytes())
    assert saved["base_model_name_or_path"] == f"{base}/."
    with pytest.raises(OshaberiError, match="is an adapter"):
        run_trial(
            examples_of(TURNS),
            language="en",
            base=str(out),
            current=None,
            out=base / "x",
            device="",
        )


def test_tuning_stops_when_its_time_is_up():
    student = FullStudent(sources.locate("builtin", "en"), CPU)
    curves = tuning.tune(student, TURNS[:2], TURNS[2:3], TURNS[3:4], minutes=1e-9, seed=0)
    assert [step for step, _ in curves.held_out] == [0, 1]


def test_fit_sees_through_style_and_length_and_is_seldom_lucky():
    chance = np.random.default_rng(0)

    def table(affinity):
        prompts, replies = 30 * chance.normal(size=(2, 8))
        return prompts[:, None] + replies + chance.normal(size=(8, 8)) + affinity * np.eye(8)

    share, luck = verdict.fit([table(3)], seed=0)
    assert share > 0.9
    assert luck < 0.001
    assert 0.02 < np.mean([verdict.fit([table(0)], seed)[1] <= 0.1 for seed in range(100)]) < 0.2
    assert verdict.fit([np.tile(chance.normal(size=(8, 1)), 8)], seed=0) == (0.5, 1)  # one reply


def test_a_gain_from_one_example_alone_is_noise():
    before = Marks(np.zeros(10), 100)
    assert verdict.luck_of_gain(before, Marks(np.eye(10)[0] * 50, 100)) > verdict.MOST_GAIN_LUCK
    assert verdict.luck_of_gain(before, Marks(np.arange(10.0), 100)) < 0.001
    assert verdict.luck_of_gain(before, before) == 0.5


@pytest.mark.parametrize(
    ("figure", "value", "complaint"),
    [
        ("fit", 0.65, "fit their prompts"),
        ("fit_luck", 0.02, "fit their prompts"),
        ("order", 0.6, "read as sentences"),
        ("held_out_change", -0.01, "not clearly better"),
        ("held_out_luck", 0.2, "not clearly better"),
        ("general_change", 0.051, "worse at everyday"),
        ("top_reply_share_after", 0.75, "the same reply"),
    ],
)
def test_any_one_failure_rejects(version, figure, value, complaint):
    for bad in (value, math.nan):
        promoted, reason = verdict.decide(version[0].figures | {figure: bad})
        assert not promoted
        assert complaint in reason


def test_the_report_keeps_text_as_text_and_needs_nothing_else(version):
    markup = '<img src="x.png">{{ 7 * 191 }}'
    trial = replace(version[0], samples=[*version[0].samples, Sample("general", *[markup] * 4)])
    page = render(trial, {markup: 3}, markup)
    assert page.count("&lt;img src=&#34;x.png&#34;&gt;{{ 7 * 191 }}") == 7
    assert not [part for part in ("<img", "<script", "<link", "url(", "://") if part in page]
    assert trial.reason in page
    assert trial.samples[0].prompt in page
    assert page.count("<polyline") == 3
    diverged = replace(trial, curves=tuning.Curves([(1, math.nan)], [(0, math.inf)], [(1, 0.0)]))
    assert "nan" not in render(diverged, {}, "")
