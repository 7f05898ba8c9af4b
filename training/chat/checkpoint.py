"""Everything that a stopped run needs to go on, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch

from nlp.atomic import replacing
from nlp.errors import OshaberiError
from training.chat.learner import Learner

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Position:
    """How far a run has come."""

    fingerprint: str  # of the data, and of the options that may not change on the way
    epoch: int = 0
    step_in_epoch: int = 0
    step: int = 0
    pairs: int = 0
    seconds: float = 0.0
    epochs_without_gain: int = 0
    training_loss: list[tuple[int, float]] = field(default_factory=list)  # by step
    validation_loss: list[tuple[int, float]] = field(default_factory=list)


def save_checkpoint(path: Path, learner: Learner, position: Position) -> None:
    tensors = {f"network/{name}": w for name, w in learner.network.state_dict().items()}
    for number, optimiser in enumerate(learner.optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    with replacing(path) as scratch:
        safetensors.torch.save_file(tensors, scratch, {"position": json.dumps(asdict(position))})


def read_position(path: Path) -> Position:
    try:
        with safetensors.safe_open(path, "pt") as file:
            return Position(**json.loads(file.metadata()["position"]))
    except safetensors.SafetensorError as error:
        raise OshaberiError(f"{path} is damaged ({error}). Choose another --out.") from error


def restore(path: Path, learner: Learner) -> None:
    weights = {}
    states = [optimiser.state_dict() for optimiser in learner.optimisers]
    for key, tensor in safetensors.torch.load_file(path).items():
        match key.split("/"):
            case ["network", name]:
                weights[name] = tensor
            case [number, index, name]:
                states[int(number)]["state"].setdefault(int(index), {})[name] = tensor.clone()
    learner.network.load_state_dict(weights)
    for optimiser, state in zip(learner.optimisers, states, strict=True):
        optimiser.load_state_dict(state)
