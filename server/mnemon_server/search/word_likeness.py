"""How near in meaning a query's words are to a record's, of which the index keeps only signs."""

import numpy as np

from mnemon_server.search.arrays import Floats, Integers, sign_bits
from mnemon_server.search.snapshot import Snapshot

CLOSELY_READ = 20
_TELLING_SHARE = 0.6
"""Components under this share of the usual size are ignored, since their sign is mostly noise."""
_BY_CHANCE = 0.25
_BEST_WORDS = 3


def nearest_words(snapshot: Snapshot, words: Floats, positions: Integers) -> Floats | None:
    """For each of the query's words and each record, the likeness of its nearest word, up to 1.

    None if there is nothing to compare: an endpoint gives no vectors for words.
    """
    signs, sizes = snapshot.word_signs(positions)
    if not (len(words) and len(signs)):
        return None
    telling = np.abs(words) > _TELLING_SHARE / words.shape[1] ** 0.5
    differing = sign_bits(words)[:, :, None] ^ signs.T.copy()
    differing &= sign_bits(telling)[:, :, None]
    distances = np.add.reduce(np.bitwise_count(differing), axis=1, dtype=np.int16)
    starts = np.minimum(sizes.cumsum() - sizes, len(signs) - 1)
    nearest = np.minimum.reduceat(distances, starts, axis=1).astype(np.float32)
    compared = np.maximum(telling.sum(axis=1, dtype=np.float32), 1)[:, None]
    likeness: Floats = (1 - 2 * nearest / compared) * (sizes > 0)
    return likeness


def standing_out(likeness: Floats, rivals: Integers) -> Floats:
    """For each record, how much better than the columns `rivals` it matches its best few words.

    A prompt needs a memory for two or three of its words, and not for those that all have.
    """
    usual = likeness[:, rivals].sum(axis=1) + _BY_CHANCE * (CLOSELY_READ - len(rivals))
    beyond = likeness - usual[:, None] / CLOSELY_READ
    beyond.sort(axis=0)
    best = beyond[-_BEST_WORDS:]
    mean: Floats = best.sum(axis=0) / len(best)
    return mean
