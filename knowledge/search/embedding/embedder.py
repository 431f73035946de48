"""A model, and what a few probe sentences reveal about it. Free of Django."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from config.errors import FamiliarError
from knowledge.language.languages import is_mostly_latin
from knowledge.search.arrays import Scores, Vectors


class EmbeddingError(FamiliarError):
    """The model cannot be used just now. Search goes on by keywords, and gives this as the reason."""


class NotFetchedError(EmbeddingError):
    """The model has yet to be downloaded or converted."""


class DamagedError(EmbeddingError):
    """The model's files are there, and do not work."""


class RefusedError(EmbeddingError):
    """The endpoint objects to the request, which may be the fault of one text in it."""


Encoder = Callable[[Sequence[str]], Vectors]

MAX_CHARACTERS = 1500
SHORT_QUESTION, MAX_LINES = 100, 20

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
# Sentences about nothing. Models find all such talk alike, so the directions that it takes are discounted.
CHATTER = (
    "OK, got it.",
    "Let's do it that way.",
    "Can you take a look at this?",
    "Change that one a little.",
    "No, that is not right.",
    "I'll get to it later.",
    "What is going on here?",
    "Thanks, that works.",
    "好的，知道了。",
    "那就这么办吧。",
    "你帮我看看这个。",
    "把那个稍微改一下。",
    "不对，不是这样的。",
    "我待会儿再说。",
    "这是怎么回事？",
    "谢谢，可以了。",
)
CHATTER_DIRECTIONS = 4


class Model:
    def __init__(self, name: str, encode: Encoder) -> None:
        self.name, self._encode = name, encode
        self.dimensions = 0
        unrelated = self.embed(UNRELATED)
        self.dimensions = unrelated.shape[1]
        first, second = (self.embed(side) for side in zip(*CHINESE_PAIRS, strict=True))
        matched = (first @ second.T).argmax(axis=1) == np.arange(len(CHINESE_PAIRS))
        self.is_multilingual = bool(matched.sum() >= len(CHINESE_PAIRS) - 1)
        chatter = self.embed(list(filter(self.reads, CHATTER)))
        _, directions = np.linalg.eigh(chatter @ chatter.T)
        self._chatter = _unit(directions.T[-CHATTER_DIRECTIONS:] @ chatter)
        # Some models give unrelated texts a cosine near 0, others near 0.8.
        self._relevance_scale = _scale(self.subject_of(unrelated) @ unrelated.T)

    def subject_of(self, vectors: Vectors) -> Vectors:
        """What is left once the directions of chatter are taken out. Little, for a text about nothing."""
        return vectors - vectors @ self._chatter.T @ self._chatter

    def relevance(self, vector: Vectors, others: Vectors) -> Scores:
        """0 for texts on unrelated subjects and 1 for the same, whatever the model."""
        unrelated, span = self._relevance_scale
        return np.asarray((np.vecdot(others, self.subject_of(vector)) - unrelated) / span, dtype=float)

    def reads(self, text: str) -> bool:
        text = text[:MAX_CHARACTERS]
        return any(map(str.isalpha, text)) and (self.is_multilingual or is_mostly_latin(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = self._encode([text[:MAX_CHARACTERS] for text in texts])
        whole = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not whole or not np.isfinite(vectors).all() or self.dimensions not in (0, vectors.shape[1]):
            raise EmbeddingError("The model gave vectors of the wrong number, length or kind.")
        return _unit(vectors)

    def embed_question(self, text: str) -> Vectors:
        """Multilingual models learn from translated sentences, and do better on a long text line by line."""
        if not self.is_multilingual or len(text) <= SHORT_QUESTION:
            return np.asarray(self.embed([text])[0])
        lines = [line for line in text[:MAX_CHARACTERS].splitlines() if any(map(str.isalpha, line))]
        return _unit(self.embed(lines if 0 < len(lines) <= MAX_LINES else [text]).mean(axis=0))


class Embedder:
    """The models in use. A text's vector has a part for each, which is zero if that model cannot read it.

    So one product compares two texts, and each model's part only ever meets its own kind.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = tuple(models)
        ends = list(accumulate(model.dimensions for model in models))
        self._parts = [
            (model, slice(end - model.dimensions, end)) for model, end in zip(models, ends, strict=True)
        ]
        self.dimensions = ends[-1]
        # Stored with each vector. It includes the length, as an endpoint may swap models under one name.
        self.name = f"{' + '.join(model.name for model in models)}:{self.dimensions}"
        # A prompt is looked up among facts and then messages, and a fact is compared with many others.
        self.embed_question = lru_cache(maxsize=256)(self._embed_question)

    def reads(self, text: str) -> bool:
        return any(model.reads(text) for model in self.models)

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.dimensions), dtype=np.float32)
        for model, part in self._parts:
            if rows := [row for row, text in enumerate(texts) if model.reads(text)]:
                vectors[rows, part] = model.embed([texts[row] for row in rows])
        return _unit(vectors)

    def _embed_question(self, text: str) -> Vectors:
        vector = np.zeros(self.dimensions, dtype=np.float32)
        for model, part in self._parts:
            if model.reads(text):
                vector[part] = model.embed_question(text)
        return _unit(vector)

    def embed_records(self, texts: Mapping[int, str]) -> dict[int, Vectors]:
        """Leaves out what the model cannot read or refuses, so that one record never holds up the rest."""
        readable = {record: text for record, text in texts.items() if self.reads(text)}
        try:
            return dict(zip(readable, self.embed(list(readable.values())), strict=True))
        except RefusedError:
            self.embed(UNRELATED[:1])  # raises if it refuses everything
        vectors = {}
        for record, text in readable.items():
            with suppress(RefusedError):
                vectors[record] = self.embed([text])[0]
        return vectors

    def subject_of(self, vector: Vectors) -> Vectors:
        return _unit(np.concatenate([model.subject_of(vector[part]) for model, part in self._parts]))

    def compare(
        self, measure: Callable[[Model, Vectors, Vectors], Scores], vector: Vectors, others: Vectors
    ) -> Scores:
        """The mean over the models that read both texts; NaN where none does."""
        total, readers = np.zeros(len(others)), np.zeros(len(others))
        for model, part in self._parts:
            read = others[:, part].any(axis=1) & vector[part].any()
            total += read * measure(model, _unit(vector[part]), _unit(others[:, part]))
            readers += read
        return np.where(readers > 0, total / readers.clip(1), np.nan)


@dataclass(frozen=True)
class Meaning:
    """A question as a vector."""

    embedder: Embedder
    vector: Vectors

    @property
    def model(self) -> str:
        return self.embedder.name

    def similarity(self, vectors: Vectors) -> Scores:
        return self.embedder.compare(Model.relevance, self.vector, vectors)


def _scale(products: Vectors) -> tuple[float, float]:
    """From the products of unrelated texts: their usual value, and how far above it a text is with itself."""
    unrelated = float(products[np.triu_indices(len(products), 1)].mean())
    return unrelated, max(float(products.diagonal().mean()) - unrelated, 0.01)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), dtype=np.float32)
