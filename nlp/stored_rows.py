"""A large matrix that stays in its safetensors file."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


class StoredRows:
    """Rows are read when they are asked for. Mapped, each would make its neighbours resident too,
    and a few thousand of them the whole matrix."""

    def __init__(self, files: Iterable[Path], shape: Sequence[int]) -> None:
        """The embedding matrix of that shape."""
        found = []
        for path in files:
            with path.open("rb") as file:
                header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
                found += [
                    ("embed" in name, path, file.tell() + about["data_offsets"][0], about["dtype"])
                    for name, about in header.items()
                    if about.get("shape") == list(shape)
                ]
        _, self._path, self._start, dtype = max(found)
        self._dtype, self._width = _DTYPES[dtype], shape[1]

    def __getitem__(self, ids: torch.Tensor) -> torch.Tensor:
        wanted, places = ids.unique(return_inverse=True)
        rows = torch.empty(len(wanted), self._width, dtype=self._dtype)
        with self._path.open("rb", buffering=0) as file:
            for number, row in zip(wanted.tolist(), rows.view(torch.uint8).numpy(), strict=True):
                file.seek(self._start + number * len(row))
                file.readinto(row)
        return rows[places]
