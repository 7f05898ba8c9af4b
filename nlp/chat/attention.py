"""Attention over a running batch's cache, for one pass through every layer.

Shapes: T tokens in the pass, H key/value heads, G query heads to each of those, D a head's size.
A layer hands over its heads as (T, H, G + 2, D): a group's queries, then its key and its value.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nlp.chat.slots import Slots, whole

Attend = Callable[[int, Tensor], Tensor]  # a layer's number and its heads, to (T, H * G * D)
_Mix = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]  # queries, keys, values and a mask


class Span(NamedTuple):
    """Tokens that one slot reads in a pass."""

    slot: int
    start: int
    tokens: Sequence[int]


def together(slots: Slots, spans: Sequence[Span], group: int) -> Attend:
    """For one token in each of the first slots. `group` is G."""
    count, positions = len(spans), [span.start for span in spans]
    mask = _mask(slots, positions)[:, None, None]
    places = torch.tensor(positions, device=slots.device).view(-1, 1, 1, 1)
    places = places.expand(count, slots.heads, 1, slots.size)
    # A group's queries pass for G positions of one head, so that its keys are read only once.
    mix = _fused if slots.fused else _by_bags(slots, count, group, mask.size(-1))

    def attend(layer: int, heads: Tensor) -> Tensor:
        queries, key, value = heads.to(slots.dtype).split_with_sizes([group, 1, 1], dim=2)
        keys, values = slots.layer(layer)
        keys.scatter_(2, places, key)
        values.scatter_(2, places, value)
        return mix(queries, keys, values, mask).reshape(count, -1)

    return attend


def apart(slots: Slots, spans: Sequence[Span], group: int) -> Attend:
    """For any number of tokens in any slots."""
    sizes, mix = [len(span.tokens) for span in spans], _fused if slots.fused else _by_products
    masks = [
        _mask(slots, range(span.start, span.start + size)).repeat_interleave(group, dim=0)
        for span, size in zip(spans, sizes, strict=True)
    ]

    def attend(layer: int, heads: Tensor) -> Tensor:
        mixed, by_head = [], heads.to(slots.dtype).transpose(0, 1).split_with_sizes(sizes, dim=1)
        for span, own, mask in zip(spans, by_head, masks, strict=True):
            keys, values = (part[span.slot : span.slot + 1] for part in slots.layer(layer))
            new = slice(span.start, span.start + len(span.tokens))
            keys[0, :, new], values[0, :, new] = own[:, :, -2], own[:, :, -1]
            result = mix(own[None, :, :, :-2].flatten(2, 3), keys, values, mask)
            mixed.append(result.reshape(slots.heads, len(span.tokens), -1).transpose(0, 1))
        return torch.cat(mixed).flatten(1)

    return attend


def _fused(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    seen = slice(len(queries)), slice(None), slice(mask.size(-1))
    return functional.scaled_dot_product_attention(queries, keys[seen], values[seen], mask)


def _by_products(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    seen, scale = mask.size(-1), queries.size(-1) ** -0.5
    scores = torch.baddbmm(mask, queries[0], keys[0, :, :seen].mT, alpha=scale)
    return scores.softmax(-1) @ values[0, :, :seen]


def _by_bags(slots: Slots, count: int, group: int, seen: int) -> _Mix:
    """On a CPU, hundreds of tiny matrix products cost far more to start than to do.

    But each is a weighted sum of rows: of the keys' D rows by a query, and of the values' rows by
    the result. `embedding_bag` does all such sums in one call, at the speed of memory.
    """
    size, length, heads = slots.size, slots.length, torch.arange(count * slots.heads)
    starts = heads.repeat_interleave(group)[:, None]
    key_rows, value_rows = starts * size + torch.arange(size), starts * length + torch.arange(seen)
    of_keys, of_values = _summing(key_rows), _summing(value_rows)

    def mix(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        scores = of_keys(keys.mT.view(-1, length), queries).view(count, 1, -1, length)
        weights = torch.add(mask, scores[..., :seen], alpha=size**-0.5).softmax(-1)
        return of_values(values.view(-1, size), weights)

    return mix


def _summing(rows: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """From a table and weights, to a weighted sum of the table's rows for each line of `rows`."""
    flat, offsets = rows.flatten(), torch.arange(0, rows.numel(), rows.size(1))
    return lambda table, weights: torch.embedding_bag(
        table, flat, offsets, per_sample_weights=weights.flatten()
    )[0]


def _mask(slots: Slots, positions: Sequence[int]) -> Tensor:
    """To add to each position's scores, so that it sees nothing later."""
    later = torch.arange(whole(max(positions) + 1)) > torch.tensor(positions)[:, None]
    return torch.where(later, -math.inf, 0.0).to(slots.device, slots.dtype)
