import asyncio
import json
import logging
import os
import random
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import count, product

import pytest
import torch

from nlp.chat import sources
from nlp.chat.model import Decoding, Prompt
from nlp.chat.reply import reply
from nlp.chat.transformer.batch import Batch, Pair
from nlp.chat.transformer.network import Transformer
from nlp.chat.transformer.vocabulary import PAD
from nlp.errors import OshaberiError
from tests.harness import failure, oshaberi, process, records, running
from training.chat import learner
from training.chat.batches import plan_epoch
from training.chat.checkpoint import CHECKPOINT
from training.chat.evaluate import count_hits, repeats_itself, sample_blocks
from training.chat.learner import Learner, learning_rate
from training.chat.options import Options
from training.chat.presets import PRESETS
from training.chat.trainer import train
from training.corpora import read_corpus, write_corpus
from training.team import Team

CPU = Team(torch.device("cpu"))
SOUNDS = {"cat": "purrs", "dog": "barks", "cow": "moos", "duck": "quacks", "owl": "hoots"}
FARM = [
    (f"{opening} my {colour} {animal}{mark}", f"Your {animal} {sound}.")
    for (animal, sound), opening, colour, mark in product(
        SOUNDS.items(),
        ["Meet", "Here is", "I love", "Look at"],
        ["red", "old", "big", "new"],
        ".!?",
    )
]


@pytest.fixture
def options(tmp_path):
    write_corpus(tmp_path / "farm.jsonl", FARM)
    return Options((tmp_path / "farm.jsonl",), tmp_path / "model", preset="tiny", epochs=10)


def command(options, *more):
    return [
        "train",
        "chat",
        str(options.data[0]),
        "--out",
        str(options.out),
        "--preset",
        "tiny",
        *more,
    ]


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def answer(folder, text):
    return reply(sources.load(str(folder), "en", "cpu"), Prompt(text, "en"), Decoding())


def random_pairs(number):
    chance = random.Random(0)
    turns = (chance.choices(range(4, 50), k=chance.randint(1, 30)) for _ in count())
    return [Pair.cut(next(turns), next(turns), 24) for _ in range(number)]


async def test_one_command_trains_a_model_that_answers_on_both_platforms(
    options, dc, tg, monkeypatch
):
    result = await asyncio.to_thread(oshaberi, *command(options))
    assert "token accuracy" in result.stderr
    assert "→" in result.stderr
    assert (options.out / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert not (options.out / CHECKPOINT).exists()
    held_out = options.out / "held-out.jsonl"
    assert len(read_corpus(held_out).conversations) == 12

    [figures] = records(oshaberi("eval", "chat", held_out, "--model", options.out, "--json"))
    assert figures["perplexity"] < 1.2
    assert figures["loop_share"] == 0
    assert 0.2 <= figures["top_reply_share"] <= 0.6

    monkeypatch.setenv("OSHABERI_CHAT_MODEL", str(options.out))
    async with running(dc, tg):
        dc.mention("Meet my old owl!")
        tg.say("I love my red cow.")
        assert [(await each.reply()).text for each in (dc, tg)] == [
            "Your owl hoots.",
            "Your cow moos.",
        ]
    assert "will not overwrite" in failure(oshaberi(*command(options)))


@pytest.mark.parametrize("preset", ["tiny", "classic-small"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(options, tmp_path, preset):
    options = replace(options, preset=preset, epochs=2, batch_size=64)
    assert train(replace(options, out=tmp_path / "unbroken"), CPU)
    steps = count(1)
    assert not train(options, CPU, lambda: next(steps) == 5)
    with pytest.raises(OshaberiError, match="other data or options"):
        train(replace(options, seed=1), CPU)
    assert train(options, CPU)
    assert weights(options.out) == weights(tmp_path / "unbroken")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
async def test_goes_on_after_ctrl_c_or_a_kill(options, tmp_path, how):
    log = tmp_path / "log"
    async with process(*command(options, "--epochs", "999", "--patience", "999"), log=log) as child:
        async with asyncio.timeout(120):
            while "Epoch 3" not in log.read_text():
                await asyncio.sleep(0.05)
        child.send_signal(how)
        await child.wait()
    assert "Traceback" not in log.read_text()
    result = oshaberi(*command(options, "--epochs", "3"))
    assert result.returncode == 0
    assert "Going on from step" in result.stderr
    assert "Epoch 1," not in result.stderr


def test_two_processes_train_one_model(options):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--master-addr", "127.0.0.1", "--master-port", str(20_000 + os.getpid() % 9999)]
    result = subprocess.run(
        [*launcher, *local, "-m", "bot", *command(options)],
        env=os.environ | {"OSHABERI_DEVICE": "cpu"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Epoch 1, 228 pairs seen") == 1
    assert answer(options.out, "Meet my big duck.") == "Your duck quacks."


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_trains_and_answers_on_cuda(options):
    assert train(options, Team(torch.device("cuda")))
    model = sources.load(str(options.out), "en", "cuda")
    assert reply(model, Prompt("Meet my big duck.", "en"), Decoding()) == "Your duck quacks."


def test_stops_early_and_keeps_the_best(options, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    write_corpus(tmp_path / "other.jsonl", [("Meet my cat.", "Quite unlike anything; 123")])
    train(replace(options, epochs=99, valid=tmp_path / "other.jsonl"), CPU)
    epochs = [line for line in caplog.messages if line.startswith("Epoch")]
    assert ["kept" in line for line in epochs[-3:]] == [True, False, False]
    model = sources.load(str(options.out), "en", "cpu")
    [score] = model.score(Prompt("Meet my cat.", "en"), ["Quite unlike anything; 123"])
    kept = float(epochs[-3].split("loss ")[1].split(",")[0])
    assert -score.log_likelihood / score.tokens == pytest.approx(kept, abs=0.03)


def test_a_time_budget_ends_the_run(options):
    assert train(replace(options, epochs=None, minutes=0.001, patience=10**9), CPU)
    assert json.loads((options.out / "config.json").read_text())["language"] == "en"


def test_the_fast_loss_is_the_textbook_one(monkeypatch):
    monkeypatch.setattr(learner, "fast_dtype", lambda _: torch.float32)
    batch = Batch.of(random_pairs(5), CPU.device)
    for copy in (False, True):
        preset = replace(PRESETS["tiny"], label_smoothing=0.1)
        network = Transformer(replace(preset.shape, copy=copy), 50)
        memory = network.encode(batch.prompts)
        predicted = network.predict(network.decode(batch.inputs, memory), memory).mT
        textbook = [
            torch.nn.functional.cross_entropy(
                predicted, batch.targets, ignore_index=PAD, reduction="sum", label_smoothing=each
            )
            for each in (0.0, 0.1)
        ]
        losses = Learner(network, preset, CPU)._losses(batch)
        torch.testing.assert_close(losses[0], textbook[0])
        if not copy:  # with copying, only the vocabulary's share is smoothed
            torch.testing.assert_close(losses[1], textbook[1])


def test_the_classic_schedule():
    for step in (1, 4000, 16_000):
        expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
        assert learning_rate(PRESETS["classic"], step, done=0.9, decay=0.5) == pytest.approx(
            expected
        )


def test_an_epoch_has_every_pair_once_and_little_padding():
    pairs = random_pairs(20_000)
    buckets = [bucket for step in plan_epoch(pairs, 256, pieces=2048, seed=0) for bucket in step]
    assert sorted(pair for bucket in buckets for pair in bucket) == sorted(pairs)
    batches = [Batch.of(bucket, CPU.device) for bucket in buckets]
    ids = torch.cat(
        [side.flatten() for batch in batches for side in (batch.prompts, batch.targets)]
    )
    assert (ids == PAD).float().mean() < 0.05


def test_hits_are_not_won_by_a_reply_that_is_always_likely():
    assert count_hits([[-1, -52, -90], [-2, -50, -90], [-2, -51, -80]]) == 3
    assert count_hits([[-1, -50, -90]] * 3) == 1  # a model that ignores the prompt is at chance


def test_a_block_holds_ten_different_conversations():
    conversations = [tuple(f"{n} {turn}" for turn in range(30)) for n in range(12)]
    blocks = sample_blocks(conversations, limit=100, seed=0)
    assert blocks == sample_blocks(conversations, limit=100, seed=0)
    assert [len({pair.prompt.split()[0] for pair in block}) for block in blocks] == [10] * 10


def test_what_evaluation_counts_as_a_loop():
    looping = [
        "i like it i like it i like it",
        "I like the film, and I like the film",
        "是吗是吗是吗",
    ]
    assert all(map(repeats_itself, looping))
    assert not any(map(repeats_itself, ["", "Very, very good. I like it.", "哈哈哈，太好了"]))


def test_a_stopped_run_serves_what_it_has_learnt(options, tmp_path):
    for folder, last in (("early", 1), ("later", 9)):
        steps = iter([False] * last + [True])
        assert not train(replace(options, out=tmp_path / folder), CPU, steps.__next__)
    assert weights(tmp_path / "early") != weights(tmp_path / "later")


def test_training_may_start_from_builtin(options):
    assert train(replace(options, preset="default", init="builtin", epochs=1), CPU)
    vocabulary = "vocabulary.model"
    assert (options.out / vocabulary).read_bytes() == (
        sources.locate("builtin", "en") / vocabulary
    ).read_bytes()
