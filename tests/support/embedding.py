"""The real embedding model, and a loopback stand-in for an OpenAI-compatible endpoint."""

import json
import os
import subprocess
import sys
import threading
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from knowledge.options import SearchOptions
from tests.support.tools import TOOLS

# Give a `Familiar` these variables and it finds the default model in its cache.
MODEL_ENV = {"HF_HOME": str(TOOLS / "models")}

TOPICS = ({"dog", "puppy", "pet"}, {"car", "vehicle", "drive"}, {"doctor", "physician"})


@cache
def download_model():
    """The folder of the default model, which is downloaded if it is missing."""
    repository = TOOLS / "models" / "hub" / f"models--{SearchOptions().model.replace('/', '--')}"
    pattern = "snapshots/*/onnx/model_quantized.onnx"
    if not any(repository.glob(pattern)):
        env = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"} | MODEL_ENV
        script = (
            "import sys, huggingface_hub as hub\n"
            "for file in sys.argv[2:]: hub.hf_hub_download(sys.argv[1], file, token=False)"
        )
        files = ["tokenizer.json", "onnx/model_quantized.onnx"]
        env["HF_HUB_DISABLE_TELEMETRY"] = "1"
        subprocess.run([sys.executable, "-c", script, SearchOptions().model, *files], env=env, check=True)
    return next(repository.glob(pattern)).parent.parent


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
