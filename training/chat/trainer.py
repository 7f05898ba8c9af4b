"""The training run: epochs, the time budget, validation, early stopping and checkpoints."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

import torch

from nlp.chat.model import Decoding, Prompt
from nlp.chat.reply import reply
from nlp.chat.transformer.chat import TransformerChat
from nlp.chat.transformer.folder import Trained
from nlp.errors import OshaberiError
from nlp.memory import release_freed_memory
from nlp.progress import Report, progress
from nlp.text.clean import clean
from training.chat.batches import BUCKET_PIECES, Step, buckets_of, plan_epoch
from training.chat.checkpoint import CHECKPOINT, Position, read_position, restore, save_checkpoint
from training.chat.learner import Learner, learning_rate
from training.chat.material import Material, encode_pairs
from training.chat.options import Options
from training.chat.presets import PRESETS
from training.corpora import write_corpus
from training.curves import draw_losses
from training.output import CURVE, HELD_OUT, refuse_if_used
from training.team import Team

log = logging.getLogger(__name__)

SECONDS_BETWEEN_CHECKPOINTS = 60
SAMPLE_REPLIES = 4


def train(options: Options, team: Team, stop_asked: Callable[[], bool] = lambda: False) -> bool:
    """Train into `options.out`, going on from its checkpoint. False if asked to stop early."""
    checkpoint = options.out / CHECKPOINT
    resumed = checkpoint.exists()
    if not resumed:
        refuse_if_used(options.out)
    material = Material.gather(options)
    position = Position(material.fingerprint(options))
    if resumed:
        position = _same_run(read_position(checkpoint), position, options.out)
    model = Trained.load(options.out) if resumed else material.first_model(options)
    run = _Run(options, team, material, model, position)
    if resumed:
        restore(checkpoint, run.learner)
        log.info("Going on from step %d", position.step)
    team.highest(0)  # everyone has looked at the folder before the leader writes to it
    if team.leads and not resumed:
        model.save(options.out)
        write_corpus(options.out / HELD_OUT, material.held_out)
        run.save()
    with progress(shown=team.leads) as report:
        finished = run.go(report, stop_asked)
    if finished and team.leads:
        for file in [checkpoint, *options.out.glob(".*.safetensors.*")]:  # and what a kill left
            file.unlink()
    return finished


class _Run:
    def __init__(
        self, options: Options, team: Team, material: Material, model: Trained, position: Position
    ) -> None:
        self.options, self.team, self.model, self.at = options, team, model, position
        self.preset = PRESETS[options.preset]
        self.learner = Learner(model.network, self.preset, team)
        self.pairs = encode_pairs(material.train, model)
        self.batch_size = options.batch_size or min(256, max(16, len(self.pairs) // 200))
        self.pieces = BUCKET_PIECES[team.device.type]
        # Each process needs a bucket in every step. On a CPU, several also mix the lengths.
        self.shares = team.size * (4 if team.device.type == "cpu" else 1)
        held_out = encode_pairs(material.held_out, model)
        self.validation = list(buckets_of(held_out, pieces=self.pieces, most_pairs=256))
        self.sample_prompts = [turns[0] for turns in material.held_out[:SAMPLE_REPLIES]]
        log.info(
            "Training %.1fM parameters on %s: %s pairs, and %s held out",
            sum(weight.numel() for weight in model.network.parameters()) / 1e6,
            team.device,
            f"{len(self.pairs):,}",
            f"{len(held_out):,}",
        )

    def go(self, report: Report, stop_asked: Callable[[], bool]) -> bool:
        at, saved = self.at, self.at.seconds
        began = time.monotonic() - at.seconds
        while True:
            seed = self.options.seed * 1_000_003 + at.epoch
            steps = plan_epoch(
                self.pairs, self.batch_size, pieces=self.pieces, seed=seed, shares=self.shares
            )
            while at.step_in_epoch < len(steps) and self._done(len(steps)) < 1:
                loss = self._step(steps[at.step_in_epoch], self._done(len(steps)))
                at.seconds, stop = self.team.highest(time.monotonic() - began, stop_asked())
                note = (
                    f"epoch {at.epoch + 1} · loss {loss:.2f} · {at.pairs / at.seconds:.0f} pairs/s"
                )
                report(self._done(len(steps)), at.seconds, note)
                if stop or at.seconds - saved > SECONDS_BETWEEN_CHECKPOINTS:
                    self.save()
                    saved = at.seconds
                if stop:
                    return False
            self._validate()
            if self._done(len(steps)) >= 1:
                return True
            if at.epochs_without_gain >= self.options.patience:
                log.info("Stopping early: validation loss has stopped falling")
                return True
            at.epoch, at.step_in_epoch = at.epoch + 1, 0
            self.save()

    def save(self) -> None:
        release_freed_memory()  # buckets of many sizes leave the heap full of holes
        if self.team.leads:
            save_checkpoint(self.options.out / CHECKPOINT, self.learner, self.at)
            if not self.at.validation_loss:  # with no best yet, the folder serves the latest
                self.model.save(self.options.out)

    def _done(self, steps_in_epoch: int) -> float:
        """The share of the run that is behind us, by epochs or by time, whichever is further on."""
        by_epochs = (
            self.at.epoch + self.at.step_in_epoch / steps_in_epoch
        ) / self.options.most_epochs
        return max(by_epochs, self.at.seconds / 60 / (self.options.minutes or math.inf))

    def _step(self, step: Step, done: float) -> float:
        at = self.at
        at.step, at.step_in_epoch = at.step + 1, at.step_in_epoch + 1
        at.pairs += sum(map(len, step))
        torch.manual_seed(hash((self.options.seed, at.step, self.team.rank)))  # for dropout
        loss = self.learner.learn(
            step, learning_rate(self.preset, at.step, done, self.options.decay)
        )
        if not math.isfinite(loss):
            raise OshaberiError(f"Training diverged at step {at.step}. Try a larger --batch-size.")
        at.training_loss.append((at.step, round(loss, 3)))
        return loss

    def _validate(self) -> None:
        """Measure the model, and keep it if it is the best so far."""
        at, quality = self.at, self.learner.validate(self.validation)
        best = all(quality.loss < loss for _, loss in at.validation_loss)
        at.validation_loss.append((at.step, quality.loss))
        at.epochs_without_gain = 0 if best else at.epochs_without_gain + 1
        if not self.team.leads:
            return
        if best:
            self.model.save(self.options.out)
        draw_losses(self.options.out / CURVE, at.training_loss, at.validation_loss)
        log.info(
            "Epoch %d, %s pairs seen: validation loss %.3f, token accuracy %.1f%%%s",
            at.epoch + 1,
            f"{at.pairs:,}",
            quality.loss,
            100 * quality.accuracy,
            " (kept)" if best else "",
        )
        self.model.network.eval()
        chat, language = TransformerChat(self.model), self.model.vocabulary.language
        for text in self.sample_prompts:
            log.info(
                "  %s  →  %s",
                " ".join(clean(text).split()),
                reply(chat, Prompt(text, language), Decoding()),
            )


def _same_run(saved: Position, wanted: Position, out: Path) -> Position:
    if saved.fingerprint != wanted.fingerprint:
        raise OshaberiError(
            f"{out} holds an unfinished run with other data or options. "
            "Repeat its command to go on with it, or choose another --out."
        )
    return saved
