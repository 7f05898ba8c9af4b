"""A trained model on disk: `config.json`, `vocabulary.model` and `model.safetensors`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from nlp.atomic import replacing
from nlp.chat.transformer.network import Shape, Transformer
from nlp.chat.transformer.vocabulary import Vocabulary
from nlp.errors import OshaberiError, first_line

CONFIG, VOCABULARY, WEIGHTS = "config.json", "vocabulary.model", "model.safetensors"
FORMAT = 1
_SCALE = ".scale"


@dataclass
class Trained:
    """A network, with the text path and the longest turn, in pieces, that it was trained on."""

    network: Transformer
    vocabulary: Vocabulary
    max_len: int

    def save(self, folder: Path, *, int8: bool = False) -> None:
        """Write the folder. `int8` stores matrices at a quarter the size, with a scale a row."""
        config = {
            "format": FORMAT,
            "language": self.vocabulary.language,
            "max_len": self.max_len,
            "shape": asdict(self.network.shape),
        }
        weights = self.network.state_dict()
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in {
            CONFIG: f"{json.dumps(config, indent=2)}\n".encode(),
            VOCABULARY: self.vocabulary.serialized,
            WEIGHTS: safetensors.torch.save(_to_int8(weights) if int8 else weights),
        }.items():
            with replacing(folder / name) as scratch:
                scratch.write_bytes(content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            if config["format"] > FORMAT:
                raise OshaberiError(f"{folder} was trained by a newer Oshaberi. Upgrade to use it.")
            vocabulary = Vocabulary((folder / VOCABULARY).read_bytes(), config["language"])
            network = Transformer(Shape(**config["shape"]), len(vocabulary))
            network.load_state_dict(_from_int8(safetensors.torch.load_file(folder / WEIGHTS)))
            return cls(network.eval(), vocabulary, config["max_len"])
        except (OSError, ValueError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
            raise OshaberiError(
                f"{folder} is not a whole model from `oshaberi train chat` ({first_line(error)}). "
                "Copy the folder again, or train it again."
            ) from error


def _to_int8(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    packed = dict(weights)
    for name, weight in weights.items():
        if weight.ndim == 2:
            scale = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            packed[name], packed[name + _SCALE] = (weight / scale).round().to(torch.int8), scale
    return packed


def _from_int8(packed: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: weight * packed.get(name + _SCALE, 1.0)
        for name, weight in packed.items()
        if not name.endswith(_SCALE)
    }
