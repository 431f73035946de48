import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]
# One vector, or one a row. Each has length 1, so a dot product is a cosine.
Vectors = NDArray[np.float32]


def largest(values: NDArray[np.floating], count: int) -> Ids:
    """The positions of the largest values, largest first."""
    top = np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    return top[np.lexsort((-top, -values[top]))]


def parse_ids(text: str | None) -> Ids:
    """Ids leave the database as one comma-separated value, many times faster than a row each."""
    return np.fromstring(text or "", dtype=np.int64, sep=",")
