"""An 8-bit ONNX graph of a ModernBERT encoder, made from its publisher's safetensors file.

It takes `attention_mask` and `inputs_embeds`, from `look_up`, and gives a vector for each token.
"""

import json
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mnemon_server.search.arrays import Array, Floats, Integers
from mnemon_server.search.onnx_writer import FLOAT, INT64, GraphWriter

VERSION = 1
"""The graph's version. Raise it when the vectors change, to rebuild models and embed again."""
MAX_TOKENS = 256

_LARGEST_WEIGHT = 63
"""Without VNNI, x86 adds pairs of byte products in 16 bits, which weights of 8 bits overflow."""
_MASKED = np.float32(-1e4)
_TABLE_BLOCK = 4_096
_TABLE_ROW = np.dtype([("scale", "f4"), ("values", "i1", 384)])
_LAST_AXIS = np.array([-1])


def write_graph(config: Path, safetensors: Path, graph: Path, table: Path) -> None:
    """The layers' weights go to a file beside `graph`, and the tokens' vectors to `table`."""
    data = graph.with_suffix(".weights")
    with safetensors.open("rb") as source, data.open("wb") as target:
        weights, writer = _Weights(source), GraphWriter(target, data.name)
        output = _ModernBert(config, weights, writer).encode()
        _write_table(weights.bits("embeddings.tok_embeddings"), table)
    graph.write_bytes(writer.model(output))


def look_up(table: Path, ids: Integers) -> Floats:
    """The tokens' vectors, read row by row. If mapped, most of the table would become resident."""
    wanted, places = np.unique(ids, return_inverse=True)
    size, parts = _TABLE_ROW.itemsize, []
    with table.open("rb", buffering=0) as file:
        for token_id in wanted.tolist():
            file.seek(token_id * size)
            parts.append(file.read(size))
    rows = np.frombuffer(b"".join(parts), _TABLE_ROW)
    vectors: Floats = rows["values"] * rows["scale"][:, None]
    return vectors[places.reshape(ids.shape)]


def _write_table(bfloat16: Array, path: Path) -> None:
    with path.open("wb") as file:
        for start in range(0, len(bfloat16), _TABLE_BLOCK):
            block = _widened(bfloat16[start : start + _TABLE_BLOCK])
            rows = np.empty(len(block), _TABLE_ROW)
            rows["values"], rows["scale"] = _quantised(block, 127)
            file.write(rows.tobytes())


class _Weights:
    """A safetensors file of bfloat16, a type that the `safetensors` package cannot give numpy."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        self._start = file.tell()

    def bits(self, name: str) -> Array:
        entry = self._header[f"{name}.weight"]
        first, last = entry["data_offsets"]
        self._file.seek(self._start + first)
        return np.frombuffer(self._file.read(last - first), "<u2").reshape(entry["shape"])

    def __getitem__(self, name: str) -> Floats:
        return _widened(self.bits(name))


def _widened(bfloat16: Array) -> Floats:
    return (bfloat16.astype(np.uint32) << 16).view(np.float32)


def _quantised(rows: Floats, largest: int) -> tuple[Array, Floats]:
    """Bytes, and a scale for each row."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / np.float32(largest)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


class _ModernBert:
    def __init__(self, config: Path, weights: _Weights, graph: GraphWriter) -> None:
        self._config = json.loads(config.read_bytes())
        self._weights, self._graph, self._node = weights, graph, graph.node

    def encode(self) -> str:
        tokens = self._graph.input("inputs_embeds", FLOAT)
        mask = self._graph.input("attention_mask", INT64)
        self._place_tokens(mask)
        states = self._norm(self._packed(tokens), "embeddings.norm")
        biases = self._attention_biases(mask)
        rotations = {reach: self._rotation(reach) for reach in biases}
        for number in range(self._config["num_hidden_layers"]):
            layer = f"layers.{number}"
            reach = "local" if number % self._config["global_attn_every_n_layers"] else "global"
            normal = self._norm(states, f"{layer}.attn_norm") if number else states
            attended = self._attend(normal, layer, rotations[reach], biases[reach])
            states = self._node("Add", states, attended)
            states = self._node("Add", states, self._feed_forward(states, layer))
        return self._padded(self._norm(states, "final_norm"))

    def _place_tokens(self, mask: str) -> None:
        """Prepare to pack the tokens into one row, since only attention needs padded texts."""
        node, flat = self._node, self._node("Reshape", mask, _LAST_AXIS)
        self._kept = node("Reshape", node("NonZero", flat), _LAST_AXIS)
        slots = node("Sub", node("CumSum", flat, np.array(0)), np.array(1))
        self._slots = node("Reshape", slots, node("Shape", mask))

    def _packed(self, padded: str) -> str:
        flat = self._node("Reshape", padded, np.array([-1, self._config["hidden_size"]]))
        return self._node("Gather", flat, self._kept)

    def _padded(self, packed: str) -> str:
        return self._node("Gather", packed, self._slots)

    def _attention_biases(self, mask: str) -> dict[str, str]:
        """Padding is hidden from every layer, and distant tokens from the local ones."""
        node, places = self._node, np.arange(MAX_TOKENS)
        is_far = np.abs(places[:, None] - places) > self._config["local_attention"] // 2
        length = node("Shape", mask, start=1)
        square = np.array([0, 0]), node("Concat", length, length, axis=0)
        padding = node("Sub", np.ones(1, np.float32), node("Cast", mask, to=FLOAT))
        padding = node("Unsqueeze", node("Mul", padding, np.array(_MASKED)), np.array([1, 2]))
        return {
            "global": node("Expand", padding, square[1]),
            "local": node("Add", padding, node("Slice", is_far * _MASKED, *square)),
        }

    def _rotation(self, reach: str) -> list[str]:
        width = self._config["hidden_size"] // self._config["num_attention_heads"]
        speeds = self._config[f"{reach}_rope_theta"] ** (-np.arange(0, width, 2) / width)
        angles = np.arange(MAX_TOKENS)[:, None] * speeds
        tables = np.array([0]), np.cos(angles, dtype="f4"), np.sin(angles, dtype="f4")
        return [*map(self._graph.constant, tables)]

    def _attend(self, states: str, layer: str, rotation: list[str], bias: str) -> str:
        queries, keys, values = map(self._padded, self._project(states, f"{layer}.attn.Wqkv", 3))
        mixed = self._node(
            "com.microsoft:MultiHeadAttention",
            self._node("com.microsoft:RotaryEmbedding", queries, *rotation),
            self._node("com.microsoft:RotaryEmbedding", keys, *rotation),
            *(values, "", "", bias),
            num_heads=self._config["num_attention_heads"],
        )
        return self._project_back(self._packed(mixed), f"{layer}.attn.Wo")

    def _feed_forward(self, states: str, layer: str) -> str:
        normal = self._norm(states, f"{layer}.mlp_norm")
        signal, gate = self._project(normal, f"{layer}.mlp.Wi", 2)
        if self._config["hidden_activation"] == "silu":
            active = self._node("com.microsoft:QuickGelu", signal, alpha=1.0)
        else:
            active = self._node("Gelu", signal)
        return self._project_back(self._node("Mul", active, gate), f"{layer}.mlp.Wo")

    def _project(self, normal: str, name: str, parts: int) -> list[str]:
        """A quantised projection of normalised states, in which all tokens can share one scale."""
        values, scale, zero = self._graph.node_with_outputs(3, "DynamicQuantizeLinear", normal)
        quantised = (_quantised(w, _LARGEST_WEIGHT) for w in np.split(self._weights[name], parts))
        return [
            self._node("com.microsoft:MatMulIntegerToFloat", values, weights.T, scale, scales, zero)
            for weights, scales in quantised
        ]

    def _project_back(self, states: str, name: str) -> str:
        """A quantised projection that scales each token apart, since a few have huge values."""
        node = self._node
        weights, scales = _quantised(self._weights[name], _LARGEST_WEIGHT)
        size = node("ReduceMax", node("Abs", states), _LAST_AXIS)
        scaled = node("Div", states, size)
        product = node("com.microsoft:DynamicQuantizeMatMul", scaled, weights.T, scales)
        return node("Mul", product, size)

    def _norm(self, states: str, name: str) -> str:
        epsilon = self._config["norm_eps"]
        return self._node("LayerNormalization", states, self._weights[name], epsilon=epsilon)
