"""Finds a model's files in a folder or the Hugging Face cache, and downloads them on request."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from knowledge.search.embedding.errors import EmbeddingError, NotDownloadedError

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
