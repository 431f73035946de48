"""The real embedding models, and a loopback stand-in for an OpenAI-compatible endpoint."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from config.server.discovery import ROOT
from knowledge.options import ENGLISH_MODEL, MULTILINGUAL_MODEL
from tests.support.tools import TOOLS

# Give a `Familiar` these variables and it finds the models that `download_model` has fetched.
MODEL_ENV = {"HF_HOME": str(TOOLS / "models")}

_FETCH = """
import sys
from knowledge.search.embedding import files
try:
    files.find_files(sys.argv[1])
except files.NotFetchedError:
    files.fetch_files(sys.argv[1])
print(files.find_files(sys.argv[1]).tokenizer.parent)
"""

TOPICS = ({"dog", "puppy", "pet"}, {"car", "vehicle", "drive"}, {"doctor", "physician"})


@cache
def download_model(name=ENGLISH_MODEL):
    """The folder of a model that is ready to load. It is downloaded and converted if it is missing."""
    env = {key: value for key, value in os.environ.items() if key != "HF_HUB_OFFLINE"} | MODEL_ENV
    with tempfile.TemporaryDirectory() as home:
        env |= {"FAMILIAR_HOME": home, "DJANGO_SETTINGS_MODULE": "config.settings"}
        found = subprocess.check_output([sys.executable, "-c", _FETCH, name], env=env, cwd=ROOT, text=True)
    return Path(found.strip())


def download_both_models():
    return download_model(), download_model(MULTILINGUAL_MODEL)


@pytest.fixture
def no_model_left_loaded(settings):
    from knowledge.search.embedding.loading import unload_model

    yield
    unload_model()
    (settings.DATA_DIR / "embedding_model.json").unlink(missing_ok=True)


@pytest.fixture
def real_model(set_options, no_model_left_loaded):
    """The English model alone. A test that uses this or the next carries the `model` marker."""
    set_options(search={"model": str(download_model())})


@pytest.fixture
def multilingual_model(set_options, no_model_left_loaded, monkeypatch):
    """The default settings, with both models at hand. The multilingual one joins when a record needs it."""
    download_both_models()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(TOOLS / "models" / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(TOOLS / "models" / "assets"))
    set_options(search={"model": ENGLISH_MODEL})


class EmbeddingServer(ThreadingHTTPServer):
    """Texts on one of TOPICS get the same vector. A (status, body) in `reply` is sent instead."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.texts, self.keys, self.reply, self.dimensions = [], [], None, 256
        self.refused = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def vector(self, text):
        words = set(text.lower().strip("?.").split())
        topic = next((number for number, topic in enumerate(TOPICS) if topic & words), None)
        other = len(TOPICS) + zlib.crc32(text.encode()) % (self.dimensions - len(TOPICS))
        return [float(axis == (other if topic is None else topic)) for axis in range(self.dimensions)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.texts += texts
        self.server.keys.append(self.headers["Authorization"])
        data = [{"index": index, "embedding": self.server.vector(text)} for index, text in enumerate(texts)]
        status, body = self.server.reply or (200, json.dumps({"data": data[::-1]}))
        status = 400 if self.server.refused in texts else status
        self.send_response(status if self.path == "/v1/embeddings" else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
