"""A sentence model on this machine: finding or fetching its files, and running it with ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.conf import settings

from knowledge.search.arrays import Vectors
from knowledge.search.embedding.embedder import EmbeddingError, NotDownloadedError

WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class ModelFiles:
    weights: Path
    tokenizer: Path


def find_files(name: str, *, download: bool) -> ModelFiles:
    folder = settings.DATA_DIR / os.path.expanduser(name)
    if os.path.isdir(folder) or os.path.isabs(name) or name.startswith((".", "~")):
        if files := _pick(lambda file: folder / file if os.path.isfile(folder / file) else None):
            return files
        raise EmbeddingError(f"The folder {folder} must hold {TOKENIZER} and model.onnx.")
    return _from_hub(name, download)


def _from_hub(name: str, download: bool) -> ModelFiles:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read at import
    from huggingface_hub import hf_hub_download

    failures = []

    def fetch(file: str, *, cached: bool) -> Path | None:
        try:
            return Path(hf_hub_download(name, file, token=False, local_files_only=cached))
        except Exception as error:  # the hub's client raises its own, its transport's and the system's
            failures.append(str(error).strip().partition("\n")[0])
            return None

    if files := _pick(lambda file: fetch(file, cached=True)):
        return files
    if not download:
        raise NotDownloadedError(
            f"The model {name} is not downloaded yet. The server or `familiar reindex` does that."
        )
    failures.clear()
    if files := _pick(lambda file: fetch(file, cached=False)):
        return files
    raise EmbeddingError(f"The model {name} could not be downloaded: {failures[0]}")


def _pick(find: Callable[[str], Path | None]) -> ModelFiles | None:
    tokenizer = find(TOKENIZER)
    weights = next(filter(None, map(find, WEIGHTS)), None) if tokenizer else None
    return ModelFiles(weights, tokenizer) if weights and tokenizer else None


MAX_TOKENS = 256


class LocalEncoder:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Extra threads gain little on one short text, and spin while they wait for the next.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(files.weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # neither library has a base class for its errors
            raise EmbeddingError(
                f"The model in {files.tokenizer.parent} cannot be loaded: {error}"
            ) from error
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def __call__(self, texts: Sequence[str]) -> Vectors:
        # One at a time: a quantised model scales by the whole batch, so a vector would depend on its company.
        try:
            return np.stack([self._encode(text) for text in texts])
        except Exception as error:
            raise EmbeddingError(f"The model does not give sentence vectors: {error!r}") from error

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: known[name] for name in self._inputs})
        return np.asarray(outputs[0][0].mean(axis=0) if outputs[0].ndim == 3 else outputs[0][0], np.float32)
