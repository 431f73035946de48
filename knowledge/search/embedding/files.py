"""Where a model's files are: in a folder that the person named, in the Hugging Face cache, or converted."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings
from huggingface_hub import constants as hub

from config.privacy.redaction import scrub
from config.server.children import tied
from config.server.discovery import ROOT
from knowledge.search.embedding.embedder import EmbeddingError, NotFetchedError

MAX_TOKENS = 256
FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert", "mpnet")
QUANTISED_ONNX = ("onnx/model_quantized.onnx", "model_quantized.onnx")
PLAIN_ONNX = ("onnx/model.onnx", "model.onnx")
SAFETENSORS, POOLING = "model.safetensors", "1_Pooling/config.json"
TOKENIZER, SENTENCEPIECE = "tokenizer.json", "sentencepiece.bpe.model"
# A converted model's int8 word table, and the name of the graph's input that takes a text's rows of it.
WORDS_FILE, WORDS = "words.npy", "words"
NEEDED = f"{TOKENIZER}, and model.onnx or a BERT-family model's config.json and {SAFETENSORS}"


@dataclass(frozen=True)
class ModelFiles:
    weights: Path
    tokenizer: Path


def find_files(name: str) -> ModelFiles:
    """What is ready to load. This downloads and converts nothing."""
    if find_spec("onnxruntime") is None:
        raise EmbeddingError("ONNX Runtime has no build for this Python here. Install Familiar with 3.13.")
    folder = local_folder(name)
    source = folder or _snapshot(name)
    if files := _files_in(_converted(name), PLAIN_ONNX) or runnable_files(source):
        return files
    if folder is None:
        raise NotFetchedError(
            f"The model {name} is not downloaded yet. The server or `familiar reindex` does that."
        )
    if is_convertible(folder):
        raise NotFetchedError(
            f"The model {name} is not converted yet. The server or `familiar reindex` does that."
        )
    raise EmbeddingError(f"The folder {folder} must hold {NEEDED}.")


def fetch_files(name: str, *, afresh: bool = False) -> None:
    """Download and convert in a process of its own, which takes its gigabyte of memory with it."""
    job = {"name": name, "cache": hub.HF_HUB_CACHE, "target": str(_converted(name)), "afresh": afresh}
    if folder := local_folder(name):
        job["folder"] = str(folder)
    elif os.environ.get("HF_HUB_OFFLINE") == "1" and not repository_folder(name).exists():
        raise EmbeddingError(f"The model {name} could not be downloaded: HF_HUB_OFFLINE is set.")
    watched = sys.stderr.isatty()
    with subprocess.Popen(
        tied([sys.executable, "-E", "-m", "knowledge.search.embedding.fetch", json.dumps(job)]),
        cwd=ROOT,
        env={"HF_HUB_VERBOSITY": "error"} | dict(os.environ, HF_HUB_DISABLE_TELEMETRY="1"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=None if watched else subprocess.DEVNULL,
        encoding="utf-8",
    ) as child:
        reason = scrub(child.stdout.read().strip()) if child.stdout else ""
        if status := child.wait():
            reason = reason or f"could not be prepared: its process ended with status {status}."
            raise EmbeddingError(f"The model {name} {reason}")


def megabytes_fetched(name: str) -> int:
    with suppress(OSError):  # a file that has just been completed is renamed
        return sum(blob.stat().st_size for blob in repository_folder(name).glob("blobs/*")) // 10**6
    return 0


def local_folder(name: str) -> Path | None:
    folder = settings.DATA_DIR / os.path.expanduser(name)
    return folder if os.path.isdir(folder) or os.path.isabs(name) or name.startswith((".", "~")) else None


def runnable_files(source: Path) -> ModelFiles | None:
    """Unquantised ONNX weights take four times the memory, so they give way to safetensors."""
    return _files_in(source, QUANTISED_ONNX if is_convertible(source) else QUANTISED_ONNX + PLAIN_ONNX)


def is_convertible(source: Path) -> bool:
    return all(os.path.isfile(source / file) for file in (SAFETENSORS, TOKENIZER)) and is_bert_family(source)


def is_bert_family(source: Path) -> bool:
    try:
        config = json.loads((source / "config.json").read_bytes())
        return (
            config["model_type"] in FAMILIES
            and config.get("position_embedding_type", "absolute") == "absolute"
            and config.get("hidden_act", config.get("activation", "gelu")).startswith("gelu")
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _files_in(folder: Path, weights: tuple[str, ...]) -> ModelFiles | None:
    graph, tokenizer = (
        next((folder / file for file in files if os.path.isfile(folder / file)), None)
        for files in (weights, (TOKENIZER, SENTENCEPIECE))
    )
    return ModelFiles(graph, tokenizer) if graph and tokenizer else None


def repository_folder(name: str, cache: str = "") -> Path:
    """The cache's documented layout. The hub's client would cost the web process 14 MB for this look-up."""
    return Path(cache or hub.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")


def _snapshot(name: str) -> Path:
    revision = "main"
    with suppress(OSError, ValueError):
        revision = (repository_folder(name) / "refs" / "main").read_text("utf-8").strip()
    return repository_folder(name) / "snapshots" / revision


def _converted(name: str) -> Path:
    """A folder's weights are converted again when they change."""
    if folder := local_folder(name):
        name = str(folder)
        with suppress(OSError, ValueError):
            name += str((folder / SAFETENSORS).stat().st_mtime_ns)
    return Path(hub.HF_ASSETS_CACHE, "familiar", hashlib.sha256(os.fsencode(name)).hexdigest()[:20])
