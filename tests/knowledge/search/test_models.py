"""Fetching and converting models. The reference vectors are from transformers 5.27 on PyTorch 2.13.

The tiny models in tests/data/models have random weights, in each family's real layout.
"""

import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
import pytest
from django.core.management import call_command

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from knowledge.options import ENGLISH_MODEL, MULTILINGUAL_MODEL
from knowledge.search import health
from knowledge.search.embedding import files
from knowledge.search.embedding.convert import convert
from knowledge.search.embedding.local import LocalEncoder
from knowledge.search.services import search_knowledge
from tests.knowledge.search.rows import fact, facts, found
from tests.support.embedding import download_model
from tests.support.tools import ROOT, TOOLS

MODELS = ROOT / "tests" / "data" / "models"
WORDS = ["[UNK]", "i", "keep", "bees", "the", "train", "she", "our", "add", "he", "taxes"]
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "normalizer": {"type": "Lowercase"},
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordPiece",
        "vocab": {word: number for number, word in enumerate(WORDS)},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    },
}


def cosine(first, second):
    return np.dot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.mark.parametrize("pooling", ["mean", "first"])
@pytest.mark.parametrize("family", ["bert", "distilbert", "xlm-roberta", "mpnet"])
def test_each_family_gives_its_reference_vector(family, pooling, tmp_path):
    source = shutil.copytree(MODELS / family, tmp_path / "source")
    (source / files.POOLING).parent.mkdir()
    (source / files.POOLING).write_text(json.dumps({"pooling_mode_cls_token": pooling == "first"}))
    convert(source, tmp_path)
    reference = json.loads((source / "reference.json").read_text())
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    ids = np.array([reference["ids"]])
    (vectors,) = session.run(None, {"input_ids": ids, files.WORDS: np.load(tmp_path / files.WORDS_FILE)[ids]})
    assert cosine(vectors[0], reference[pooling]) > 0.999


@pytest.mark.model
def test_the_multilingual_model_gives_its_reference_vectors(multilingual_model):
    model = files.find_files(MULTILINGUAL_MODEL)
    assert model.tokenizer.name == files.SENTENCEPIECE
    references = json.loads((MODELS / "multilingual.json").read_bytes())
    vectors = LocalEncoder(model)(list(references))
    assert min(map(cosine, vectors, references.values())) > 0.985


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A model's folder, and an empty cache."""
    monkeypatch.setattr(files.hub, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(files.hub, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    folder = shutil.copytree(MODELS / "bert", tmp_path / "模型")
    (folder / files.TOKENIZER).write_text(json.dumps(TOKENIZER))
    return folder


class Mirror(BaseHTTPRequestHandler):
    """Serves one folder as the hub would. While `server.is_cut`, the weights end early."""

    def do_HEAD(self):
        if self.server.failing and self.server.failing in self.path:
            self.send_error(403)
            return b""
        file = self.server.folder / self.path.partition("/resolve/")[2].partition("/")[2]
        body = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if body else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header(
            *("ETag", hashlib.sha256(body).hexdigest()) if body else ("X-Error-Code", "EntryNotFound")
        )
        is_cut = self.command == "GET" and self.server.is_cut and file.name == files.SAFETENSORS
        self.send_header("Content-Length", str(100 if is_cut else len(body)))
        self.end_headers()
        return body[:100] if is_cut else body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tiny, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.folder, server.is_cut, server.failing = tiny, False, ""
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield server
        server.shutdown()


def mode():
    answer = search_knowledge(OWNER, query="bees")
    assert answer["results"]
    return answer["mode"]


@pytest.mark.process
def test_a_failed_request_is_tried_again_and_stopped_downloads_are_cleared(mirror, tiny, tmp_path):
    (tiny / "onnx").mkdir()
    (tiny / files.QUANTISED_ONNX[0]).write_bytes(b"small")
    partial = files.repository_folder("someone/tiny") / "blobs" / "a.1.incomplete"
    partial.parent.mkdir(parents=True)
    partial.write_bytes(b"half")
    mirror.failing = "quantized"
    with pytest.raises(files.EmbeddingError, match="could not be downloaded"):
        files.fetch_files("someone/tiny")
    assert not partial.exists() and not list(tmp_path.glob("hub/*/snapshots/*/*.safetensors"))
    mirror.failing = ""
    files.fetch_files("someone/tiny")
    assert files.find_files("someone/tiny").weights.read_bytes() == b"small"


def test_without_onnx_runtime_search_goes_by_keywords_and_doctor_says_why(db, tiny, set_options, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    set_options(search={"model": str(tiny)})
    fact("I keep bees")
    assert mode() == "keyword-only"
    assert "ONNX Runtime has no build" in next(health.check_search()).detail


@pytest.mark.process
def test_a_mirror_serves_and_a_cut_or_damaged_file_is_mended(db, mirror, set_options, tmp_path):
    from knowledge.search.embedding.loading import unload_model

    set_options(search={"model": "someone/tiny"})
    fact("I keep bees")
    mirror.is_cut = True
    with pytest.raises(FamiliarError, match="could not be downloaded"):
        call_command("reindex")
    assert mode() == "keyword-only" and "HF_ENDPOINT" in next(health.check_search()).cure

    mirror.is_cut = False
    call_command("reindex")
    assert mode() == "hybrid" and next(health.check_search()).level == "ok"

    unload_model()
    for damaged in (
        *tmp_path.glob("assets/*/*/model.onnx"),
        *tmp_path.glob("hub/*/snapshots/*/*.safetensors"),
    ):
        damaged.write_bytes(b"damaged")
    assert "cannot be loaded" in search_knowledge(OWNER, query="bees")["notice"]
    call_command("reindex")
    assert mode() == "hybrid"


@pytest.mark.process
def test_a_folder_of_safetensors_is_converted(db, tiny, set_options):
    set_options(search={"model": str(tiny)})
    fact("I keep bees")
    assert "not converted yet" in search_knowledge(OWNER, query="bees")["notice"]
    call_command("reindex")
    assert mode() == "hybrid"
    (tiny / files.SAFETENSORS).write_bytes(b"damaged")
    with pytest.raises(FamiliarError, match="could not be converted"):
        call_command("reindex")


@pytest.mark.model
def test_without_the_multilingual_model_the_english_one_goes_on(db, set_options, tmp_path, monkeypatch):
    download_model()
    repository = f"models--{ENGLISH_MODEL.replace('/', '--')}"
    (tmp_path / repository).symlink_to(TOOLS / "models" / "hub" / repository)
    monkeypatch.setattr(files.hub, "HF_HUB_CACHE", str(tmp_path))
    set_options(search={"model": ENGLISH_MODEL})
    facts(["I have a golden retriever", "我对海鲜过敏"])
    with pytest.raises(FamiliarError, match="could not be downloaded"):
        call_command("reindex")
    answer = search_knowledge(OWNER, query="dog")
    assert answer["mode"] == "hybrid" and MULTILINGUAL_MODEL in answer["notice"]
    assert (found("dog"), found("海鲜")) == (["I have a golden retriever"], ["我对海鲜过敏"])
    assert f"goes on with {ENGLISH_MODEL}" in next(health.check_search()).detail
