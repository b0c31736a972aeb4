"""Array types, and the few array idioms that the index is made of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

NO_POSITIONS: Integers = np.empty(0, np.int64)


def best(scores: Array, count: int) -> Integers:
    """The indices of the `count` highest scores, highest first; of equal ones, the last first."""
    if len(scores) > count:
        # The maxima of small groups give a lower bound for the cut, and are quicker to search.
        stride = max(1, min(len(scores) // (32 * count), 64))
        peaks = scores[: len(scores) // stride * stride].reshape(stride, -1).max(axis=0)
        peaks.partition(-count)
        above = (scores > peaks[-count]).nonzero()[0]
        if len(above) < count:
            tied = (scores == peaks[-count]).nonzero()[0]
            above = np.concatenate([tied[len(above) - count :], above])
    else:
        above = np.arange(len(scores))
    found: Integers = above[scores[above].argsort(kind="stable")[: -count - 1 : -1]]
    return found


def groups(values: Array) -> tuple[Integers, Integers]:
    """Where each group of equal sorted values begins, and its size. `np.unique` is slower."""
    edges = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    bounds = edges.nonzero()[0]
    return bounds[:-1], bounds[1:] - bounds[:-1]


def spans(starts: Integers, sizes: Integers) -> Integers:
    """The indices of the ranges given by `starts` and `sizes`, concatenated."""
    ends = sizes.cumsum()
    indices: Integers = (starts - ends + sizes).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def rarity(holders: Integers | int, size: int) -> Floats:
    """Inverse document frequency, as if a small store had a few more records without the term."""
    rarities: Floats = np.log((size + 8) / (holders + 0.5))
    return rarities


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-12)
    return scaled


def quantised(vectors: Floats) -> tuple[Integers, Floats]:
    """Each row as 8-bit integers, and the factor that restores it."""
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def sign_bits(vectors: Array) -> Array:
    """Each row's signs in 64-bit words. The share of differing bits estimates an angle."""
    packed = np.packbits(vectors > 0, axis=1)
    if spare := -packed.shape[1] % 8:
        packed = np.pad(packed, ((0, 0), (0, spare)))
    return packed.view(np.uint64)
