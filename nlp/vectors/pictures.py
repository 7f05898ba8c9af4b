"""Words drawn as groups, as a tree and as a map. Lengths are in ems.

The text is always one size and the page grows to hold it, so labels never overlap.
"""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list

from nlp.vectors.grouping import k_means, standardise, t_sne, ward
from nlp.vectors.layout import flow, scatter
from nlp.vectors.lettering import Label, letter
from nlp.vectors.sheet import Form, Sheet
from nlp.vectors.wordlists import DEFAULT_GROUPS

_PHONE_WIDTH = 26  # this many ems across a phone are about as large as its own text
_PADDING = np.array([0.5, 0.2])  # between a label and the edge of its box
_GAP = 0.4
_MARK_WIDTH = 0.9
_CARD_INDENT = 2.4
_CARD_PADDING = 0.6
_TREE_COLOURS = 5


# What a word is written as.
Spelling = Callable[[str], str]


def cluster_picture(groups: list[list[str]], *, spelt: Spelling = str, form: Form = "png") -> bytes:
    """A card for each group, with its words in order."""
    labels = iter(letter([spelt(word) for group in groups for word in group]))
    cards = [list(islice(labels, len(group))) for group in groups if group]
    sizes = [_sizes(card) for card in cards]
    # A long list widens the page as well as lengthening it.
    area = sum(size.prod(axis=1).sum() for size in sizes)
    page_width = max(_PHONE_WIDTH, (1.2 * area + 20 * len(cards)) ** 0.5)
    corners = [flow(size, page_width - _CARD_INDENT - _CARD_PADDING, _GAP) for size in sizes]
    card_sizes = np.array([(c + s).max(axis=0) for c, s in zip(corners, sizes, strict=True)])
    card_sizes += (_CARD_INDENT + _CARD_PADDING, 2 * _CARD_PADDING)
    card_sizes[:, 0] = card_sizes[:, 0].max()
    card_corners = flow(card_sizes, page_width, _CARD_PADDING)

    sheet = Sheet(*(card_corners + card_sizes).max(axis=0))
    for group, (left, top) in enumerate(card_corners):
        sheet.box(left, top, card_sizes[group], group, tint=0.2)
        sheet.mark(left + _CARD_INDENT / 2, top + _CARD_PADDING + 0.85, group, scale=1.7)
        places = np.add(corners[group], (left + _CARD_INDENT, top + _CARD_PADDING))
        for label, (x, y), size in zip(cards[group], places, sizes[group], strict=True):
            sheet.box(x, y, size, group, tint=0)
            sheet.write(label, x + _PADDING[0], y + size[1] / 2)
    return sheet.save(form)


def tree_picture(
    words: Sequence[str], vectors: np.ndarray, *, spelt: Spelling = str, form: Form = "png"
) -> bytes:
    """Ward's dendrogram on its side: the nearer the words a fork is, the more alike they are."""
    words, units = standardise(words, vectors)
    labels, merges = letter([*map(spelt, words)]), ward(units)
    branches = fcluster(merges, min(_TREE_COLOURS, len(words) // 3 + 1), "maxclust") - 1
    leaves = leaves_list(merges)
    spacing = np.interp(len(words), (5, 40), (1.2, 0.1))  # a short tree has room to breathe
    rows = np.array([labels[leaf].height + spacing for leaf in leaves])
    text_width = _MARK_WIDTH + max(label.width for label in labels)
    depth = max(_PHONE_WIDTH - text_width, 12, rows.sum() / 6)

    sheet = Sheet(depth + text_width, rows.sum())
    # Each node's place and group. As in SciPy, the leaves come first, then one for each merge.
    nodes: dict[int, tuple[float, float, int | None]] = {}
    for leaf, y in zip(leaves, rows.cumsum() - rows / 2, strict=True):
        nodes[leaf] = depth, y, branches[leaf]
        sheet.mark(depth, y, branches[leaf])
        sheet.write(labels[leaf], depth + _MARK_WIDTH, y)
    longest = max(merges[-1, 2], 1e-3)  # rounding error between equal vectors is not a distance
    for first, second, distance, _ in merges:
        (x1, y1, group1), (x2, y2, group2) = nodes[int(first)], nodes[int(second)]
        x, group = depth * (1 - distance / longest), group1 if group1 == group2 else None
        sheet.line([x1, x, x, x2], [y1, y1, y2, y2], group)
        nodes[len(nodes)] = x, (y1 + y2) / 2, group
    return sheet.save(form)


def map_picture(
    words: Sequence[str],
    vectors: np.ndarray,
    k: int = DEFAULT_GROUPS,
    *,
    spelt: Spelling = str,
    form: Form = "png",
) -> bytes:
    """A t-SNE map, in the colours that `cluster_picture` gives the same words' groups.

    Crowded words move aside, mark and all. Distances in t-SNE are only suggestive, so little is
    lost, and lines from labels back to their points would be a thicket.
    """
    words, units = standardise(words, vectors)
    labels, groups = letter([*map(spelt, words)]), k_means(units, k)
    sizes = np.add(_sizes(labels), (_MARK_WIDTH, 0))
    corners = scatter(t_sne(units), sizes + _GAP / 2)

    sheet = Sheet(*(corners + sizes).max(axis=0))
    for group, rows in enumerate(groups):
        for row in rows:
            left, top = corners[row]
            middle = top + sizes[row, 1] / 2
            sheet.box(left, top, sizes[row], group, tint=0.17)
            sheet.mark(left + 0.75, middle, group)
            sheet.write(labels[row], left + _PADDING[0] + _MARK_WIDTH, middle)
    return sheet.save(form)


def _sizes(labels: list[Label]) -> np.ndarray:
    """The size of the box around each label."""
    return np.asarray([2 * _PADDING + (label.width, label.height) for label in labels])
