"""Three ways to multiply by a matrix of weights. Each takes rows (T, in) and gives (T, out).

Writing a token reads every weight once, so on a CPU the bytes in a weight set the speed.
"""

import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]


def in_floats(
    weight: Tensor, bias: Tensor | None, device: torch.device, dtype: torch.dtype
) -> Linear:
    held, added = weight.to(device, dtype), None if bias is None else bias.to(device, dtype)
    return lambda x: functional.linear(x.to(dtype), held, added).float()


def has_integer_kernel(device: torch.device) -> bool:
    """torch has announced the end of quantised tensors. A release without them uses floats."""
    return (
        device.type == "cpu"
        and hasattr(torch, "_make_per_channel_quantized_tensor")
        and hasattr(torch.ops.quantized, "linear_with_input_q_dq_qweight_dq_output_fp32")
        and torch.backends.quantized.engine in {"x86", "fbgemm"}
    )


def in_integers(weight: Tensor, bias: Tensor | None, bound: float) -> Linear:
    """Weights and inputs both in 8 bits, by FBGEMM: the fastest for large matrices at any T.

    Inputs must lie within ±`bound` and use that range well. Whatever lies beyond is clipped.
    """
    largest = _largest(weight)
    if _saturates():  # an input is at most 255, so each pair of weights must add up to 128 or less
        largest = torch.maximum(largest, _largest(weight[:, :-1:2] + weight[:, 1::2]))
    return _packed(*_rounded(weight, largest), bias, bound)


@cache
def _saturates() -> bool:
    """Without VNNI, neighbouring products are added in 16 bits, and a large sum is cut off."""
    ones = torch.ones(1, 64)
    return bool(_packed(*_rounded(ones, _largest(ones)), None, 1.0)(ones) < 60)


def _packed(rounded: Tensor, scales: Tensor, bias: Tensor | None, bound: float) -> Linear:
    with warnings.catch_warnings(action="ignore"):  # torch announces the end of quantised tensors
        zeros = torch.zeros(len(scales), dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(rounded, scales.double(), zeros, 0)
        packed = torch.ops.quantized.linear_prepack(quantised, bias)
    # `op` skips a search of the arguments, in Python, that costs a millisecond a token.
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.op
    return lambda x: multiply(x, bound / 127, 128, packed)


def in_byte_weights(weight: Tensor) -> Linear:
    """Weights in 8 bits and inputs in bf16: takes any input, and costs the least for each call.

    `in` must be a multiple of 16.
    """
    rounded, scales = _rounded(weight, _largest(weight))
    scales = scales.bfloat16()
    return lambda x: torch._weight_int8pack_mm(x.bfloat16().contiguous(), rounded, scales).float()


def _largest(weight: Tensor) -> Tensor:
    return torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-20)


def _rounded(weight: Tensor, largest: Tensor) -> tuple[Tensor, Tensor]:
    """Bytes, and a scale for each row that bf16 holds exactly."""
    scales = (largest / 126.5).bfloat16().float()
    return (weight / scales[:, None]).round_().to(torch.int8), scales
