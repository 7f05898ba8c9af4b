"""The training run: each expert in turn, then their calibration, then the held-out figures."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import torch

from nlp.device import pick_device
from nlp.encoder import Encoder
from nlp.memory import keep_freed_memory
from nlp.sentiment import sources
from nlp.sentiment.classifier import Classifier
from nlp.sentiment.model import Model
from training.curves import draw_runs
from training.output import CURVE, HELD_OUT, refuse_if_used
from training.sentiment.confusion import draw_confusion
from training.sentiment.evaluate import Figures, emoticon_leak, evaluate
from training.sentiment.learner import Learner
from training.sentiment.material import Example, Material, by_file
from training.sentiment.options import Options

log = logging.getLogger(__name__)

CONFUSION = "confusion.png"


def train(options: Options, encoder: Callable[[], Encoder], device: str) -> dict[str, Figures]:
    """Train into `options.out`, and return the figures of each file's held-out texts."""
    refuse_if_used(options.out)
    material = Material.gather(options)
    _warn_of_leaks(material)
    options.out.mkdir(parents=True, exist_ok=True)
    keep_freed_memory()
    torch.manual_seed(options.seed)
    model = Model(material.design, encoder() if options.encoder else None).to(pick_device(device))
    log.info(
        "Training on %s: %s texts, %s for validation, and %s held out",
        model.trust.device,
        *(f"{len(part):,}" for part in (material.train, material.valid, material.held_out)),
    )
    opinions, curves = [], {}
    for name, expert in model.experts.items():
        learner = Learner(name, expert, material, options)
        opinions.append(learner.learn())
        curves[name] = learner.history.training, learner.history.validation
    model.trust, model.bias, _ = learner.valid_targets.calibrate(opinions)
    model.save(options.out)
    draw_runs(options.out / CURVE, curves, unit="nats a text")
    # The figures are those of the model as it was stored, and will be served.
    return _measure(sources.load(str(options.out), encoder, device), material.held_out, options.out)


def _warn_of_leaks(material: Material) -> None:
    for file in by_file(material.valid):
        seen, unseen = (
            [example for example in part if example.file == file]
            for part in (material.train, material.valid + material.held_out)
        )
        if accuracy := emoticon_leak(seen, unseen):
            log.warning(
                "The labels of %s leak: a rule that reads only emoticons gets %.1f%% right. Go by "
                "the figures without emoticons, or train with --no-emoticons.",
                file,
                100 * accuracy,
            )


def _measure(classifier: Classifier, held_out: list[Example], out: Path) -> dict[str, Figures]:
    records = ({"label": each.label, "text": each.text, "file": each.file} for each in held_out)
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    (out / HELD_OUT).write_text(lines, "utf-8")
    figures = {}
    pairs: list[tuple[str, str]] = []
    for file, rows in by_file(held_out).items():
        texts, truth = [held_out[row].text for row in rows], [held_out[row].label for row in rows]
        figures[file], given = evaluate(classifier, texts, truth)
        pairs += zip(truth, given, strict=True)
    draw_confusion(out / CONFUSION, classifier.design.labels, pairs)
    return figures
