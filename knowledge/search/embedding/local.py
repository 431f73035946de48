"""A sentence model on this machine's CPU, through ONNX Runtime."""

import os
from collections.abc import Sequence

import numpy as np

from knowledge.search.arrays import Vectors
from knowledge.search.embedding.errors import EmbeddingError
from knowledge.search.embedding.files import ModelFiles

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
