"""A model, and what a few probe sentences reveal about it. Free of Django."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from config.errors import FamiliarError
from knowledge.search.arrays import Scores, Vectors
from knowledge.search.terms import is_mostly_latin


class EmbeddingError(FamiliarError):
    """The model cannot be used just now. Search goes on by keywords, and gives this as the reason."""


class NotDownloadedError(EmbeddingError):
    """The model is not in the cache, and the caller did not ask to wait for a download."""


class RefusedError(EmbeddingError):
    """The endpoint objects to the request, which may be the fault of one text in it."""


Encoder = Callable[[Sequence[str]], Vectors]

MAX_CHARACTERS = 1500

# The two sentences of a pair mean the same and share no character, so only a model that reads Chinese can
# match them up.
CHINESE_PAIRS = (
    ("医生给病人开药", "大夫替患者治疗"),
    ("今天下大雨", "外面狂风雷电交加"),
    ("他买了新汽车", "她购入一辆轿跑"),
    ("晚饭很好吃", "这顿菜肴非常美味"),
    ("孩子在学校读书", "儿童上课做作业"),
    ("股票价格暴跌", "证券市场行情低迷"),
)
UNRELATED = (
    "The train leaves at nine.",
    "She keeps two cats.",
    "Our server ran out of disk space.",
    "Add salt to the soup.",
    "He won the tennis final.",
    "Taxes rose again.",
)


class Embedder:
    def __init__(self, name: str, encode: Encoder) -> None:
        self._encode = encode
        self.dimensions = 0
        unrelated = self.embed(UNRELATED)
        self.dimensions = unrelated.shape[1]
        # Stored with each vector. It includes the length, as an endpoint may swap models under one name.
        self.name = f"{name}:{self.dimensions}"
        # Some models give unrelated texts a cosine near 0, others near 0.8.
        cosines = (unrelated @ unrelated.T)[np.triu_indices(len(UNRELATED), 1)]
        self.unrelated_cosine = float(np.clip(cosines.mean(), 0, 0.95))
        first, second = (self.embed(side) for side in zip(*CHINESE_PAIRS, strict=True))
        matched = (first @ second.T).argmax(axis=1) == np.arange(len(CHINESE_PAIRS))
        self.is_multilingual = bool(matched.sum() >= len(CHINESE_PAIRS) - 1)

    def reads(self, text: str) -> bool:
        text = text[:MAX_CHARACTERS]
        return any(map(str.isalpha, text)) and (self.is_multilingual or is_mostly_latin(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = self._encode([text[:MAX_CHARACTERS] for text in texts])
        whole = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not whole or not np.isfinite(vectors).all() or self.dimensions not in (0, vectors.shape[1]):
            raise EmbeddingError("The model gave vectors of the wrong number, length or kind.")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32)

    def embed_records(self, texts: Mapping[int, str]) -> dict[int, Vectors]:
        """Leaves out what the model cannot read or refuses, so that one record never holds up the rest."""
        readable = {record: text for record, text in texts.items() if self.reads(text)}
        try:
            return dict(zip(readable, self.embed(list(readable.values())), strict=True)) if readable else {}
        except RefusedError:
            self.embed(UNRELATED[:1])  # raises if it refuses everything
        vectors = {}
        for record, text in readable.items():
            with suppress(RefusedError):
                vectors[record] = self.embed([text])[0]
        return vectors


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
