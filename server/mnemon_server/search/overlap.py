"""The records that share most of a text's terms. Every write asks, so its cost is bounded."""

import numpy as np

from mnemon_server.search.analysis import term_hash
from mnemon_server.search.arrays import best, groups, rarity
from mnemon_server.search.records import Filter, Hit
from mnemon_server.search.runs import COUNT_BITS, TERM_SHIFT, posting_positions
from mnemon_server.search.snapshot import Snapshot, joined
from mnemon_server.search.text import terms, words

_MOST_POSTINGS = 4_000
_MOST_TERMS = 64
_CHECKED = 16


def similar(snapshot: Snapshot, text: str, where: Filter, limit: int) -> list[Hit]:
    hashes = [*map(term_hash, dict.fromkeys(terms(text) or words(text)))][:_MOST_TERMS]
    found = snapshot.postings(hashes)
    sizes = [sum(map(len, parts)) for parts in found]
    if not any(sizes):
        return []
    weights = rarity(np.array(sizes) + 1, snapshot.size)
    weights /= weights.sum()

    # The rarest terms nominate the candidates. A very common term nominates its newest holders.
    proposers, room = {}, _MOST_POSTINGS
    for row in sorted(range(len(sizes)), key=sizes.__getitem__):
        if sizes[row] and room > 0:
            proposers[row] = [part[-room:] for part in found[row]]
            room -= sizes[row]
    lengths = [sum(map(len, parts)) for parts in proposers.values()]
    votes = posting_positions(joined([*proposers.values()])) * _MOST_TERMS
    votes += np.array([*proposers]).repeat(lengths)
    votes.sort()
    firsts = groups(votes // _MOST_TERMS)[0]
    positions = votes[firsts] // _MOST_TERMS
    shares = np.add.reduceat(weights[votes % _MOST_TERMS], firsts)
    shares *= snapshot.allowed(where)[positions]
    chosen = best(shares, limit + _CHECKED)
    positions, shares = positions[chosen], shares[chosen]

    for row in set(range(len(sizes))) - proposers.keys():
        wanted = hashes[row] << TERM_SHIFT | positions << COUNT_BITS
        for part in found[row]:
            holds = (
                posting_positions(part.take(part.searchsorted(wanted), mode="clip")) == positions
            )
            shares += weights[row] * (holds & (shares > 0))
    keys = snapshot.rows["key"]
    return [
        Hit(int(keys[positions[at]]), float(shares[at])) for at in best(shares, limit) if shares[at]
    ]
