"""Where models run, and in which precision."""

import torch

from nlp.errors import OshaberiError
from nlp.memory import available_memory


def pick_device(name: str = "auto") -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:N`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise OshaberiError(
            f"OSHABERI_DEVICE is {name}, but torch sees {torch.cuda.device_count()} GPUs. "
            "Set it to auto, or install a CUDA build of torch."
        )
    return device


def free_memory(device: torch.device) -> int:
    """In bytes. On a GPU, that includes what torch is holding for reuse."""
    if device.type != "cuda":
        return available_memory()
    spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + spare


def fast_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # see ATEN_CPU_CAPABILITY
        native = allowed and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
