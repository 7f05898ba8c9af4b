"""One optimiser step, on one process or several."""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nlp.chat.transformer.batch import Batch
from nlp.chat.transformer.network import Transformer
from nlp.chat.transformer.vocabulary import PAD
from nlp.device import fast_dtype
from training.chat.batches import Bucket, Step
from training.chat.presets import Preset
from training.team import Team


class Quality(NamedTuple):
    loss: float  # nats a piece, without label smoothing
    accuracy: float


class Learner:
    """Computes on a bf16 twin of the network, and applies the gradients to the float32 original.

    Unlike autocast, this casts each weight once a step and keeps every activation in bf16.
    """

    def __init__(self, network: Transformer, preset: Preset, team: Team) -> None:
        self.network = network.to(team.device)
        self.optimisers = _optimisers(network, preset)
        self._twin = copy.deepcopy(network).to(fast_dtype(team.device))
        self._smoothing = preset.label_smoothing
        self._team = team

    def learn(self, step: Step, rate: float) -> float:
        """Take one step, and return its loss."""
        self._twin.load_state_dict(self.network.state_dict())
        self._twin.train().zero_grad()
        pieces = sum(len(pair.reply) for bucket in step for pair in bucket)
        total = torch.zeros(1, device=self._team.device)
        for bucket in self._team.share(step):
            loss, smoothed = self._losses(Batch.of(bucket, self._team.device))
            (smoothed / pieces).backward()
            total += loss.detach()

        gradients = []
        for weight, twin in zip(self.network.parameters(), self._twin.parameters(), strict=True):
            weight.grad = torch.zeros_like(weight) if twin.grad is None else twin.grad.float()
            gradients.append(weight.grad)
        self._team.add_up([total, *gradients])
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        return total.item() / pieces

    @torch.no_grad()
    def validate(self, buckets: Iterable[Bucket]) -> Quality:
        self._twin.load_state_dict(self.network.state_dict())
        self._twin.eval()
        totals = torch.zeros(3, device=self._team.device)
        for bucket in self._team.share(list(buckets)):
            prompts, inputs, targets = Batch.of(bucket, self._team.device)
            memory = self._twin.encode(prompts)
            real = targets != PAD
            predicted = self._twin.predict(self._twin.decode(inputs, memory), memory)[real]
            loss = functional.nll_loss(predicted, targets[real], reduction="sum")
            totals += torch.stack([loss, (predicted.argmax(-1) == targets[real]).sum(), real.sum()])
        self._team.add_up([totals])
        return Quality(*(totals[:2] / totals[2]).tolist())

    def _losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The summed loss, plain and with label smoothing."""
        network, targets = self._twin, batch.targets
        memory = network.encode(batch.prompts)
        states = network.decode(batch.inputs, memory)
        table = network.embedding.weight
        logits = functional.linear(states, table).flatten(0, 1)
        drawn = -functional.cross_entropy(logits, targets.flatten(), reduction="none")
        drawn = drawn.view_as(targets).float()
        # The mean log-probability over the vocabulary, without a second pass over (B, T, V):
        # it differs from the target's by what their logits differ by.
        uniform = drawn + (states * (table.mean(0) - network.embedding(targets))).float().sum(-1)
        real = targets != PAD
        loss = -(network.mix_in_copies(drawn, targets, states, memory) * real).sum()
        return loss, (1 - self._smoothing) * loss - self._smoothing * (uniform * real).sum()


def learning_rate(preset: Preset, step: int, done: float, decay: float) -> float:
    """The rate for `step` (from 1), with `done` of the run behind and its last `decay` falling."""
    warm_up = step / preset.warm_up_steps
    if preset.optimiser == "adam":
        return preset.peak_rate * min(warm_up, float(warm_up**-0.5))
    return preset.peak_rate * min(warm_up, 1.0, (1 - done) / decay if decay else 1.0)


def _optimisers(network: Transformer, preset: Preset) -> list[torch.optim.Optimizer]:
    weights = list(network.parameters())
    if preset.optimiser == "adam":
        return [torch.optim.Adam(weights, betas=(0.9, 0.98), eps=1e-9, fused=True)]
    matrices = [w for w in weights if w.ndim == 2 and w is not network.embedding.weight]
    rest = [w for w in weights if w.ndim != 2 or w is network.embedding.weight]
    return [
        torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
