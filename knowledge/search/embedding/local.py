"""A sentence model on this machine's CPU, through ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from knowledge.search.arrays import Vectors
from knowledge.search.embedding.embedder import DamagedError
from knowledge.search.embedding.files import MAX_TOKENS, SENTENCEPIECE, WORDS, WORDS_FILE, ModelFiles

# glibc gives each thread a heap of its own, which keeps what the longest text needed. So one thread runs
# the models, a text at a time: a question waits for no whole batch.
_runner = ThreadPoolExecutor(1, "embedding")


class LocalEncoder:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Extra threads gain little on one short text, and spin while they wait for the next.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # An arena would keep for ever what the longest text needed.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        self._folder = files.tokenizer.parent
        try:
            self._tokenize = load_tokenizer(files.tokenizer)
            self._session = onnxruntime.InferenceSession(files.weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # none of these libraries has a base class for its errors
            raise DamagedError(f"The model in {self._folder} cannot be loaded: {error}") from error
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def __call__(self, texts: Sequence[str]) -> Vectors:
        # One at a time: a quantised model scales by the whole batch, so a vector would depend on its company.
        try:
            return np.stack([_runner.submit(self._encode, text).result() for text in texts])
        except Exception as error:
            raise DamagedError(f"The model in {self._folder} gives no sentence vectors: {error!r}") from error

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenize(text)], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        if WORDS in self._inputs:  # mapped anew for each text, so that its 96 MB never stay in memory
            known[WORDS] = np.load(self._folder / WORDS_FILE, mmap_mode="r")[ids]
        outputs = self._session.run(None, {name: known[name] for name in self._inputs})
        return np.asarray(outputs[0][0].mean(axis=0) if outputs[0].ndim == 3 else outputs[0][0], np.float32)


def load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    if path.name == SENTENCEPIECE:
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_file=str(path))
        # XLM-R numbers the pieces one higher, after its own start (0), end (2) and unknown (3).
        return lambda text: [0, *(one + 1 if one else 3 for one in pieces.encode(text)[: MAX_TOKENS - 2]), 2]
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
    compiled = tokenizer.compile()
    return lambda text: list(compiled.encode(text).ids)
