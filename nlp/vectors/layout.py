"""Placing boxes so that none overlap. Sizes and places are rows of (x, y), with y downwards."""

import numpy as np

_GRID_STEP = 0.25
_MAP_SHAPE = np.array([1, 1.3])  # upright, like a phone
_SMALLEST_MAP = 15


def flow(sizes: np.ndarray, width: float, gap: float) -> np.ndarray:
    """The top left corners of boxes set in rows, like words in a paragraph."""
    corners = []
    x = y = bottom = 0.0
    for across, down in sizes:
        if x and x + across > width:
            x, y = 0, bottom + gap
        corners.append((x, y))
        x, bottom = x + across + gap, max(bottom, y + down)
    return np.array(corners)


def scatter(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The top left corners of boxes, each as near its point as the others allow."""
    spans = np.ptp(points, axis=0)
    # The points fill the page's length, and a thin line of them is not stretched across it.
    extent = spans.clip((spans.max() or 1) * _MAP_SHAPE / _MAP_SHAPE.max())
    shares = 0.5 + (points - points.min(axis=0) - spans / 2) / extent
    # A few words are packed to be read on a phone. Many need room, or their groups run together.
    fill = np.interp(len(sizes), (50, 200), (0.32, 0.22))
    width = (sizes.prod(axis=1).sum() / fill / _MAP_SHAPE.prod()) ** 0.5
    page = np.maximum(max(width, _SMALLEST_MAP) * _MAP_SHAPE, sizes.max(axis=0) + 1)
    while True:
        centres = _loosen(sizes / 2 + shares * (page - sizes), sizes, page)
        corners = _settle(centres - sizes / 2, sizes, page)
        if corners is not None:
            return np.asarray(corners - corners.min(axis=0))
        page *= 1.1


def _loosen(centres: np.ndarray, sizes: np.ndarray, page: np.ndarray) -> np.ndarray:
    """Let crowded boxes push each other apart, so that a clump swells and keeps its order."""
    reach = (sizes[:, None] + sizes) / 2  # (box, other, axis)
    for _ in range(60):
        apart = centres[:, None] - centres
        crowding = (1 - np.abs(apart / reach).max(axis=2, keepdims=True)).clip(0)
        away = apart / np.linalg.norm(apart / reach, axis=2, keepdims=True).clip(1e-9)
        push = (crowding * away).sum(axis=1) / (1 + crowding.sum(axis=1))
        centres = (centres + push).clip(sizes / 2, page - sizes / 2)
    return centres


def _settle(wanted: np.ndarray, sizes: np.ndarray, page: np.ndarray) -> np.ndarray | None:
    """Give each box in turn the nearest free place on a grid; None if one finds no room."""
    cells = np.ceil(sizes / _GRID_STEP).astype(int)
    placed = np.zeros_like(cells)
    order = np.argsort(-sizes.prod(axis=1), kind="stable")  # small boxes fit in what is left
    for turn, box in enumerate(order):
        xs, ys = (np.arange(0, room, _GRID_STEP) for room in page - sizes[box])
        cost = (xs[:, None] - wanted[box, 0]) ** 2 + (ys - wanted[box, 1]) ** 2
        others = order[:turn]
        starts, ends = (placed[others] - cells[box] + 1).clip(0), placed[others] + cells[others]
        for (left, top), (right, bottom) in zip(starts.tolist(), ends.tolist(), strict=True):
            cost[left:right, top:bottom] = np.inf
        if np.isinf(cost.min()):
            return None
        placed[box] = np.unravel_index(cost.argmin(), cost.shape)
    return np.asarray(placed * _GRID_STEP)
