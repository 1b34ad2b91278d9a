"""A builder of ONNX transformer graphs, with float32 or int8 matrix products."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

CONTRIB = "com.microsoft"


@dataclass(frozen=True)
class Affine:
    """A linear layer, with `weight` (outputs, inputs), or a layer norm, with `weight` (width,)."""

    weight: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Block:
    """The weights of one pre-norm transformer block."""

    norm1: Affine
    query: Affine
    key: Affine
    value: Affine
    out: Affine
    norm2: Affine
    fc1: Affine
    fc2: Affine


class Graph:
    """Collects nodes. Values are passed around by name; token arrays are (1, tokens, width)."""

    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray | list[int], **attributes: Any) -> str:
        """Add a node. An input that is no name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray | list[int]) -> str:
        array = np.array(value, np.int64) if isinstance(value, list) else np.ascontiguousarray(value)
        self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
        return self._constants[-1].name

    def norm(self, x: str, layer: Affine) -> str:
        return self.op("LayerNormalization", x, layer.weight, layer.bias, epsilon=1e-6)

    def float_linear(self, x: str, layer: Affine) -> str:
        return self.op("Add", self.op("MatMul", x, layer.weight.T), layer.bias)

    def linear(self, x: str, layer: Affine, per_token: bool = False) -> str:
        """In int8, the weights have a scale for each output, and `x` one scale, found at run time.

        A few tokens of a few layers hold values a thousand times the rest, which would round all the others to zero.
        `per_token` brings each token's largest value to 1 first.
        """
        if not self.int8:
            return self.float_linear(x, layer)
        codes, scales = quantise_rows(layer.weight)
        if not per_token:
            return self.op("DynamicQuantizeMatMul", x, codes.T, scales, "", layer.bias, domain=CONTRIB)
        peaks = self.op("Max", self.op("ReduceMax", x, [-1]), np.ones(1, np.float32))
        product = self.op("DynamicQuantizeMatMul", self.op("Div", x, peaks), codes.T, scales, domain=CONTRIB)
        return self.op("Add", self.op("Mul", product, peaks), layer.bias)

    def block(self, x: str, weights: Block, heads: int, gelu: str, outliers: bool) -> tuple[str, str]:
        """Returns the block's output and its attention's value vectors. `gelu` is "Gelu" or "FastGelu" (tanh)."""
        normed = self.norm(x, weights.norm1)
        query, key, value = (self.linear(normed, layer) for layer in (weights.query, weights.key, weights.value))
        attended = self.op("MultiHeadAttention", query, key, value, num_heads=heads, domain=CONTRIB)
        x = self.op("Add", x, self.linear(attended, weights.out))
        hidden = self.op(gelu, self.linear(self.norm(x, weights.norm2), weights.fc1), domain=CONTRIB)
        return self.op("Add", x, self.linear(hidden, weights.fc2, per_token=outliers)), value

    def model(self, example: np.ndarray, outputs: list[str]) -> bytes:
        """The serialised model, whose one input, "input", has the type and shape of `example`."""
        given = helper.make_tensor_value_info("input", helper.np_dtype_to_tensor_dtype(example.dtype), example.shape)
        results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "vedute", [given], results, self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def quantise_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 codes (n, d) and float32 scales (n,), whose product approximates `matrix`."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(127)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
