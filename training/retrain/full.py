"""Our Transformer, with every weight free to learn."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from nlp.chat.model import Turn
from nlp.chat.transformer.batch import Batch, Pair
from nlp.chat.transformer.folder import Trained
from nlp.chat.transformer.vocabulary import PAD
from training.retrain.tuning import Recipe, mixed_precision


class FullStudent:
    recipe = Recipe(rate=3e-4, epochs=5, examples_a_step=8, anchors_a_step=8, anchor_weight=15.0)

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = Trained.load(folder)
        self.weights = list(self._model.network.to(device).parameters())

    def encode(self, turn: Turn) -> Pair:
        encode = self._model.vocabulary.encode
        return Pair.cut(encode(turn.prompt), encode(turn.reply), self._model.max_len)

    def predict(self, pairs: Sequence[Pair]) -> Tensor:
        network = self._model.network
        prompts, inputs, targets = Batch.of(pairs, network.device)
        with mixed_precision(network.device):
            memory = network.encode(prompts)
            return network.predict(network.decode(inputs, memory), memory)[targets != PAD]

    def save(self, folder: Path) -> None:
        self._model.save(folder)
