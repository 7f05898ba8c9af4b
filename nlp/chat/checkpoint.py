"""A hub model's weights, read a tensor at a time, with a LoRA adapter merged in if it has one."""

import json
import math
from collections.abc import Collection, Iterator
from pathlib import Path

import safetensors.torch
from safetensors import safe_open
from torch import Tensor

from nlp.errors import OshaberiError
from nlp.fetch import ADAPTER_CONFIG, model_folder

_ADAPTER_WEIGHTS = "adapter_model.safetensors"
_BEYOND_LORA = ("use_dora", "alpha_pattern", "fan_in_fan_out", "alora_invocation_tokens")
_BLOCK_ROWS = 4096


class Adapter:
    """What peft saves for LoRA: for some of a base model's matrices, a change of low rank."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        config = json.loads((folder / ADAPTER_CONFIG).read_bytes())
        self.base: str = config["base_model_name_or_path"]
        self._alpha, self._stabilised = config["lora_alpha"], config.get("use_rslora")
        self._factors = {
            name.removeprefix("base_model.model."): factor
            for name, factor in safetensors.torch.load_file(folder / _ADAPTER_WEIGHTS).items()
        }
        factors = [name.rpartition(".lora_") for name in self._factors]
        self.changed = {f"{module}.weight" for module, _, _ in factors}
        plain = all(part in {"A.weight", "B.weight"} for _, _, part in factors)
        if config["peft_type"] != "LORA" or not plain or any(map(config.get, _BEYOND_LORA)):
            raise OshaberiError(f"{folder} is more than plain LoRA. Merge it into its base first.")

    def change(self, name: str) -> Tensor:
        down, up = (self._factors[f"{name.removesuffix('weight')}lora_{ab}.weight"] for ab in "AB")
        scale: float = self._alpha / (math.sqrt(len(down)) if self._stabilised else len(down))
        return up.float() @ down.float() * scale

    def check(self, names: Collection[str]) -> None:
        if missing := sorted(self.changed - set(names)):
            raise OshaberiError(
                f"{self.folder} changes {missing[0]}, which {self.base} lacks. Train it again."
            )


class Checkpoint:
    def __init__(self, folder: Path, *, download: bool = True) -> None:
        self.adapter = Adapter(folder) if (folder / ADAPTER_CONFIG).exists() else None
        self.folder = model_folder(self.adapter.base, download=download) if self.adapter else folder
        self._files: dict[str, Path] = {}
        self.shapes: dict[str, list[int]] = {}
        for file in self._shards():
            with safe_open(file, "pt") as opened:
                for name in opened.keys():  # noqa: SIM118 (it is no mapping)
                    self._files[name], self.shapes[name] = file, opened.get_slice(name).get_shape()

    @property
    def size(self) -> int:
        """How many weights there are."""
        return sum(map(math.prod, self.shapes.values()))

    @property
    def identity(self) -> str:
        """Changes whenever one of the files does."""
        folders = [self.folder, self.adapter.folder] if self.adapter else [self.folder]
        files = sorted(file for folder in folders for file in folder.iterdir() if file.is_file())
        return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    def mapped(self, name: str) -> Tensor:
        """As it is stored. Only what is touched takes memory, and only while the tensor is held."""
        with safe_open(self._files[name], "pt") as opened:
            tensor: Tensor = opened.get_tensor(name)
        return tensor

    def read(self, name: str) -> Tensor:
        return self._merged(name, self.mapped(name), slice(None))

    def blocks(self, name: str) -> Iterator[Tensor]:
        """`read`, some rows at a time: a large vocabulary's matrix is 0.5 GB in float32."""
        for start in range(0, self.shapes[name][0], _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            yield self._merged(name, self.mapped(name), rows)

    def _merged(self, name: str, stored: Tensor, rows: slice) -> Tensor:
        weight = stored[rows].float() if stored.element_size() != 4 else stored[rows].clone()
        if self.adapter and name in self.adapter.changed:
            weight += self.adapter.change(name)[rows]
        return weight

    def _shards(self) -> list[Path]:
        if (single := self.folder / "model.safetensors").exists():
            return [single]
        if not (index := self.folder / "model.safetensors.index.json").exists():
            raise OshaberiError(f"{self.folder} has no safetensors weights. Choose another model.")
        return [
            self.folder / name for name in {*json.loads(index.read_bytes())["weight_map"].values()}
        ]
