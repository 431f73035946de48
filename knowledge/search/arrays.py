import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]
# One vector, or one a row. Each has length 1, so a dot product is a cosine.
Vectors = NDArray[np.float32]


def largest(values: NDArray[np.number], count: int) -> Ids:
    """The positions of the largest values, largest first. Among equals the later wins, being newer."""
    least = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    top = np.flatnonzero(values >= least)
    return top[np.argsort(values[top], kind="stable")[::-1][:count]]


def contains(sorted_ids: Ids, ids: Ids) -> Flags:
    if not len(sorted_ids):
        return np.zeros(len(ids), dtype=bool)
    return np.asarray(sorted_ids[np.searchsorted(sorted_ids, ids).clip(max=len(sorted_ids) - 1)] == ids)
