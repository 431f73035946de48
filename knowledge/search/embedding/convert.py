"""Builds an int8 ONNX graph from a BERT-family model's safetensors, with no PyTorch. Free of Django.

The graph takes one text's token ids and their rows of the word table, and gives its pooled vector.
"""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - teaches numpy bfloat16, in which some weights come
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from knowledge.search.embedding.files import MAX_TOKENS, PLAIN_ONNX, POOLING, SAFETENSORS, WORDS, WORDS_FILE

MICROSOFT = "com.microsoft"
# The families that name a layer's parts otherwise than BERT does.
OTHER_NAMES = {
    "distilbert": {
        "encoder.": "transformer.",
        "attention.self.query": "attention.q_lin",
        "attention.self.key": "attention.k_lin",
        "attention.self.value": "attention.v_lin",
        "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm",
        "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2",
        "output.LayerNorm": "output_layer_norm",
    },
    "mpnet": {
        "attention.self.query": "attention.attn.q",
        "attention.self.key": "attention.attn.k",
        "attention.self.value": "attention.attn.v",
        "attention.output.dense": "attention.attn.o",
        "attention.output.LayerNorm": "attention.LayerNorm",
    },
}


def convert(source: Path, target: Path) -> None:
    """Write the graph, its weights and the word table into the folder `target`."""
    config = json.loads((source / "config.json").read_bytes())
    pooling = json.loads((source / POOLING).read_bytes()) if (source / POOLING).exists() else {}
    with safe_open(source / SAFETENSORS, "numpy") as weights:
        graph = _Graph(config, weights)
        states = graph.embeddings(target / WORDS_FILE)
        bias = graph.distance_bias() if config["model_type"] == "mpnet" else ""
        for number in range(config.get("num_hidden_layers") or config["n_layers"]):
            states = graph.layer(f"encoder.layer.{number}", states, bias)
    if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls":
        vector = graph.add("Gather", states, np.array(0), axis=1)
    else:
        vector = graph.add("ReduceMean", states, axes=[1], keepdims=0)
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
    inputs.append(helper.make_tensor_value_info(WORDS, TensorProto.INT8, [1, "tokens", "width"]))
    outputs = [helper.make_tensor_value_info(vector, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)],
        ir_version=8,
    )
    onnx.save(model, target / PLAIN_ONNX[-1], save_as_external_data=True, location="weights.bin")


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self.config, self.weights = config, weights
        self.family = config["model_type"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        # A model that was saved with a task's head has a prefix such as "bert.", and old ones say gamma.
        self.keys = {
            key.replace(".gamma", ".weight").replace(".beta", ".bias"): key
            for key in weights.keys()  # noqa: SIM118
        }
        words = "embeddings.word_embeddings.weight"
        self.prefix = next(key for key in self.keys if key.endswith(words)).removesuffix(words)
        self.length = self.add("Shape", "input_ids", start=1)

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(given, f"constant{len(self.constants)}"))
            names.append(given if isinstance(given, str) else self.constants[-1].name)
        result = f"result{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def read(self, name: str) -> NDArray[np.float32]:
        for ours, theirs in OTHER_NAMES.get(self.family, {}).items():
            name = name.replace(ours, theirs)
        return np.asarray(self.weights.get_tensor(self.keys[self.prefix + name]), dtype=np.float32)

    def embeddings(self, words_file: Path) -> str:
        table, scales = _quantised(self.read("embeddings.word_embeddings.weight"), 127)
        np.save(words_file, table)
        rows = self.add("Cast", WORDS, to=TensorProto.FLOAT)
        words = self.add("Mul", rows, self.add("Gather", scales, "input_ids"))
        # RoBERTa and its heirs count places from after the padding's.
        first = 0 if self.family in ("bert", "distilbert") else self.config["pad_token_id"] + 1
        places = self.read("embeddings.position_embeddings.weight")[first:]
        places = places.take(range(MAX_TOKENS), axis=0, mode="clip")
        if self.family not in ("distilbert", "mpnet"):
            places += self.read("embeddings.token_type_embeddings.weight")[0]
        return self.normalised("embeddings", words, self.add("Slice", places, np.array([0]), self.length))

    def distance_bias(self) -> str:
        """MPNet biases attention by distance: eight exact ones and eight widening bands, each way."""
        offsets = np.subtract.outer(np.arange(MAX_TOKENS), np.arange(MAX_TOKENS))
        distances = np.abs(offsets)
        bands = (8 + 2 * np.log2(distances.clip(8) / 8)).astype(int).clip(max=15)
        buckets = np.where(distances < 8, distances, bands) + 16 * (offsets < 0)
        bias = self.read("encoder.relative_attention_bias.weight")[buckets].transpose(2, 0, 1)[None]
        square = self.add("Concat", self.length, self.length, axis=0)
        return self.add("Slice", bias, np.array([0, 0]), square, np.array([2, 3]))

    def layer(self, name: str, states: str, bias: str) -> str:
        projected = [
            self.dense(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value")
        ]
        heads = self.config.get("num_attention_heads") or self.config["n_heads"]
        attended = self.add("MultiHeadAttention", *projected, "", "", bias, num_heads=heads, domain=MICROSOFT)
        attended = self.dense(f"{name}.attention.output.dense", attended)
        states = self.normalised(f"{name}.attention.output", states, attended)
        widened = self.add("Gelu", self.dense(f"{name}.intermediate.dense", states), domain=MICROSOFT)
        return self.normalised(f"{name}.output", states, self.dense(f"{name}.output.dense", widened))

    def dense(self, name: str, states: str) -> str:
        # Seven bits: with eight, the sums overflow on processors that have AVX2 and no VNNI.
        weights, scales = _quantised(self.read(f"{name}.weight"), 63)
        bias = self.read(f"{name}.bias")
        return self.add("DynamicQuantizeMatMul", states, weights.T, scales[:, 0], "", bias, domain=MICROSOFT)

    def normalised(self, name: str, first: str, second: str) -> str:
        scale, shift = (self.read(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self.config.get("layer_norm_eps", 1e-12)
        return self.add("LayerNormalization", self.add("Add", first, second), scale, shift, epsilon=epsilon)


def _quantised(rows: NDArray[np.float32], most: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers up to `most`, and a column with each row's scale."""
    scales = np.maximum(rows.max(axis=1), -rows.min(axis=1)).clip(1e-9)[:, None] / np.float32(most)
    scaled = rows / scales
    return np.rint(scaled, out=scaled).astype(np.int8), scales
