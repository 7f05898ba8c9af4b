"""A classifier's experts, and its folder: `config.json`, `vocabulary.txt`, `model.safetensors`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn

from nlp.atomic import replacing
from nlp.encoder import Encoder
from nlp.errors import OshaberiError, first_line
from nlp.sentiment.adapter import Adapted
from nlp.sentiment.cleaning import Cleaner, Post
from nlp.sentiment.expert import Expert
from nlp.sentiment.grams import Grams
from nlp.sentiment.words import ARCHITECTURES

CONFIG, VOCABULARY, WEIGHTS = "config.json", "vocabulary.txt", "model.safetensors"
FORMAT = 1


@dataclass(frozen=True)
class Design:
    labels: list[str]
    names: dict[str, str]  # what the training files' labels stood for, such as 0 for negative
    arch: str
    cleaner: Cleaner
    vocabulary: list[str]


class Model(nn.Module):
    """Experts that learn apart, so that none leans on another, and whose logits are then added."""

    def __init__(self, design: Design, encoder: Encoder | None) -> None:
        super().__init__()
        self.design, self._encoder = design, encoder
        labels = len(design.labels)
        self.experts: dict[str, Expert] = {
            "n-grams": Grams(labels),
            design.arch: ARCHITECTURES[design.arch](design.vocabulary, labels),
        }
        if encoder:
            self.experts["encoder"] = Adapted(encoder, labels)
        for name, expert in self.experts.items():
            self.add_module(name, expert)
        self.trust: Tensor = nn.Buffer(torch.ones(len(self.experts)))
        self.bias: Tensor = nn.Buffer(torch.zeros(labels))

    def forward(self, posts: Sequence[Post]) -> Tensor:
        """Calibrated logits on the CPU: (len(posts), labels)."""
        opinions = [expert.judge(expert.encode(posts)) for expert in self.experts.values()]
        return torch.stack(opinions, dim=2) @ self.trust.cpu() + self.bias.cpu()

    def save(self, folder: Path) -> None:
        config = {"format": FORMAT, **asdict(self.design)}
        vocabulary = config.pop("vocabulary")
        if self._encoder:
            config["encoder"] = {"name": self._encoder.name, "identity": self._encoder.identity}
        weights = {name: weight.half() for name, weight in self.state_dict().items()}
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in {
            VOCABULARY: "".join(f"{word}\n" for word in vocabulary).encode(),
            WEIGHTS: safetensors.torch.save(weights),
            CONFIG: f"{json.dumps(config, indent=2, ensure_ascii=False)}\n".encode(),
        }.items():
            with replacing(folder / name) as scratch:
                scratch.write_bytes(content)

    @classmethod
    def load(cls, folder: Path, encoder: Callable[[], Encoder], device: torch.device) -> Self:
        """The model, ready to judge and no longer to learn."""
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            if config["format"] > FORMAT:
                raise OshaberiError(f"{folder} was trained by a newer Oshaberi. Upgrade to use it.")
            design = Design(
                config["labels"],
                config["names"],
                config["arch"],
                Cleaner(**config["cleaner"]),
                (folder / VOCABULARY).read_text("utf-8").splitlines(),
            )
            model = cls(
                design, _same(encoder, **config["encoder"]) if "encoder" in config else None
            )
            model.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            RuntimeError,
            safetensors.SafetensorError,
        ) as error:
            raise OshaberiError(
                f"{folder} is not a whole model from `oshaberi train sentiment` "
                f"({first_line(error)}). Copy the folder again, or train it again."
            ) from error
        model.to(device).eval()
        if isinstance(adapted := model.experts.get("encoder"), Adapted):
            adapted.fuse()
        return model


def _same(encoder: Callable[[], Encoder], name: str, identity: str) -> Encoder:
    try:
        found = encoder()
    except OshaberiError as error:
        raise OshaberiError(f"This sentiment model needs its encoder. {error}") from error
    if found.identity != identity:
        raise OshaberiError(
            f"This sentiment model was trained with the encoder {name}, and {found.name} has other "
            "weights. Set OSHABERI_ENCODER_MODEL to that one, or train a model with this one."
        )
    return found
