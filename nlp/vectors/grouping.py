"""Which words belong together: as groups, as a tree and as points on a plane.

Only a vector's direction counts. Words are put in one order before any fitting, so the order
that they were typed in changes nothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE

from nlp.vectors.wordlists import DEFAULT_GROUPS

_SAME_DISTANCE = 1e-5  # above the rounding error of float32, far below any two meanings


def cluster(words: Sequence[str], vectors: np.ndarray, k: int = DEFAULT_GROUPS) -> list[list[str]]:
    """At most `k` k-means groups: the largest first, each led by its most typical word."""
    words, units = standardise(words, vectors)
    return [[words[row] for row in rows] for rows in k_means(units, k)]


def standardise(words: Sequence[str], vectors: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The words sorted, and their vectors at length one, as the functions below take them."""
    if not words or vectors.ndim != 2 or len(vectors) != len(words):
        raise ValueError(f"Got {len(words)} words for vectors of shape {vectors.shape}")
    order = sorted(range(len(words)), key=lambda row: (words[row], vectors[row].tobytes()))
    rows = np.nan_to_num(vectors[order].astype(np.float64), posinf=0, neginf=0)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return [words[row] for row in order], rows / np.where(lengths, lengths, 1)


def k_means(units: np.ndarray, k: int) -> list[list[int]]:
    """The row numbers of each group."""
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    distinct, which = _distinct(units)
    model = KMeans(min(k, len(distinct)), n_init=20, random_state=0)
    labels = model.fit_predict(distinct, sample_weight=np.bincount(which))[which]
    distances = np.linalg.norm(units - model.cluster_centers_[labels], axis=1)
    groups: dict[int, list[int]] = {}
    for row in np.argsort(distances.round(6), kind="stable"):
        groups.setdefault(labels[row], []).append(int(row))
    return sorted(groups.values(), key=lambda rows: (-len(rows), min(rows)))


def ward(units: np.ndarray) -> np.ndarray:
    """SciPy's linkage matrix: a row (child, child, distance, size) for each merge."""
    # Given as distances, or SciPy warns whenever the vectors happen to look like them.
    distances = cdist(units, units)[np.triu_indices(len(units), 1)]
    return np.asarray(linkage(distances, "ward", optimal_ordering=True))


def t_sne(units: np.ndarray) -> np.ndarray:
    """A point (x, y) for each row, spread the most along y."""
    distinct, which = _distinct(units)
    points = _principal_plane(distinct)
    if len(distinct) > 3:  # three points lie in a plane already
        model = TSNE(
            perplexity=min(30, max(2, len(distinct) / 3)),
            # The defaults suit thousands of points, and fling a few dozen about at random.
            learning_rate=len(distinct) / 8,
            early_exaggeration=2,
            init=points / points.std() * 1e-4,
            method="exact",
            max_iter=500,
        )
        points = _principal_plane(model.fit_transform(distinct))
    return np.asarray(points[which, ::-1])


def _distinct(units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different vectors, and which of them each row is."""
    first_alike = (cdist(units, units) < _SAME_DISTANCE).argmax(axis=1)
    rows, which = np.unique(first_alike, return_inverse=True)
    return units[rows], which


def _principal_plane(rows: np.ndarray) -> np.ndarray:
    left, spread, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return np.pad(left * spread, ((0, 0), (0, 1)))[:, :2]  # padded in case there is one axis
