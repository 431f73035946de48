"""A question as a vector."""

from dataclasses import dataclass

import numpy as np

from knowledge.search.arrays import Scores, Vectors
from knowledge.search.embedding.embedder import Embedder


@dataclass(frozen=True)
class Meaning:
    embedder: Embedder
    vector: Vectors

    @property
    def model(self) -> str:
        return self.embedder.name

    def similarity(self, vectors: Vectors) -> Scores:
        """0 for unrelated texts and 1 for the same, whatever the model; NaN for a row of zeros."""
        floor = self.embedder.unrelated_cosine
        scaled = ((vectors @ self.vector).astype(float) - floor) / (1 - floor)
        return np.where(vectors.any(axis=1), scaled, np.nan)
