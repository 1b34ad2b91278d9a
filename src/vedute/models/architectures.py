"""SigLIP2 (Tschannen et al.) and DINOv2 (Oquab et al.) as ONNX graphs, from their published tensors."""

import numpy as np

from vedute.models.graph import CONTRIB, Affine, Block, Graph, quantise_rows
from vedute.models.hub import Tensors


def siglip_vision(tensors: Tensors, example: np.ndarray, int8: bool) -> bytes:
    """Pixels (224, 224, 3) to the image embedding (768,)."""
    graph = Graph(int8)
    x = _patches(graph, _layer(tensors, "vision_model.embeddings.patch_embedding"), len(example), [0.5] * 3, [0.5] * 3)
    x = graph.op("Add", x, tensors["vision_model.embeddings.position_embedding.weight"])
    for i in range(12):
        x, _ = graph.block(x, _siglip_block(tensors, "vision", i), 12, "FastGelu", outliers=True)
    x = _attention_pool(graph, tensors, graph.norm(x, _layer(tensors, "vision_model.post_layernorm")))
    return graph.model(example, [graph.op("Reshape", x, [-1])])


def siglip_text(tensors: Tensors, example: np.ndarray, int8: bool) -> bytes:
    """Token ids (1, 64) to the text embedding (768,)."""
    graph = Graph(int8)
    table = tensors["text_model.embeddings.token_embedding.weight"]
    codes, scales = map(np.concatenate, zip(*map(quantise_rows, np.array_split(table, 64)), strict=True))
    x = graph.op("Cast", graph.op("Gather", codes, "input"), to=1)
    x = graph.op("Mul", x, graph.op("Gather", scales[:, None], "input"))
    x = graph.op("Add", x, tensors["text_model.embeddings.position_embedding.weight"])
    for i in range(12):
        x, _ = graph.block(x, _siglip_block(tensors, "text", i), 12, "FastGelu", outliers=True)
    last = graph.op("Gather", graph.norm(x, _layer(tensors, "text_model.final_layer_norm")), [-1], axis=1)
    return graph.model(
        example, [graph.op("Reshape", graph.float_linear(last, _layer(tensors, "text_model.head")), [-1])]
    )


def dino(tensors: Tensors, example: np.ndarray, int8: bool) -> bytes:
    """Pixels (side, side, 3) to the class token (384,), and the patches' value vectors (patches, 384)."""
    graph, grid = Graph(int8), len(example) // 14
    projection = _layer(tensors, "embeddings.patch_embeddings.projection")
    x = _patches(graph, projection, len(example), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    positions = tensors["embeddings.position_embeddings"][0]
    trained = positions[1:].T.reshape(1, 384, 37, 37)
    resized = graph.op("Resize", trained, "", "", [1, 384, grid, grid], mode="cubic")
    x = graph.op("Add", x, graph.op("Transpose", graph.op("Reshape", resized, [384, -1])))
    x = graph.op("Concat", tensors["embeddings.cls_token"] + positions[0], x, axis=1)
    for i in range(12):
        x, values = graph.block(x, _dino_block(tensors, i), 6, "Gelu", outliers=False)
    vector = graph.op("Reshape", graph.norm(graph.op("Gather", x, [0], axis=1), _layer(tensors, "layernorm")), [-1])
    # The last block's value vectors match better between photos than its output tokens do.
    patches = graph.op("Reshape", graph.op("Slice", values, [1], [1 + grid**2], [1]), [-1, 384])
    return graph.model(example, [vector, patches])


def _layer(tensors: Tensors, name: str) -> Affine:
    return Affine(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def _siglip_block(tensors: Tensors, tower: str, i: int) -> Block:
    attention = [f"self_attn.{part}_proj" for part in ("q", "k", "v", "out")]
    names = ["layer_norm1", *attention, "layer_norm2", "mlp.fc1", "mlp.fc2"]
    return Block(*(_layer(tensors, f"{tower}_model.encoder.layers.{i}.{name}") for name in names))


def _dino_block(tensors: Tensors, i: int) -> Block:
    def layer(name: str, layer_scale: int | None = None) -> Affine:
        plain = _layer(tensors, f"encoder.layer.{i}.{name}")
        if layer_scale is None:
            return plain
        scale = tensors[f"encoder.layer.{i}.layer_scale{layer_scale}.lambda1"]
        return Affine(plain.weight * scale[:, None], plain.bias * scale)

    query, key, value = (layer(f"attention.attention.{part}") for part in ("query", "key", "value"))
    out = layer("attention.output.dense", 1)
    return Block(layer("norm1"), query, key, value, out, layer("norm2"), layer("mlp.fc1"), layer("mlp.fc2", 2))


def _patches(graph: Graph, convolution: Affine, side: int, mean: list[float], deviation: list[float]) -> str:
    """The patch embedding as one matrix product on raw pixels, with their normalisation folded in."""
    width, _, patch, _ = convolution.weight.shape
    weight = convolution.weight.transpose(0, 2, 3, 1) / np.array(deviation, np.float32)
    bias = convolution.bias - (weight * np.array(mean, np.float32)).sum(axis=(1, 2, 3))
    grid = side // patch
    x = graph.op("Transpose", graph.op("Reshape", "input", [grid, patch, grid, patch * 3]), perm=[0, 2, 1, 3])
    x = graph.op("Cast", graph.op("Reshape", x, [1, grid**2, -1]), to=1)
    return graph.float_linear(x, Affine(weight.reshape(width, -1) / 255, bias))


def _attention_pool(graph: Graph, tensors: Tensors, x: str) -> str:
    """SigLIP's head. Its one query is constant, so it folds into the keys, and pooling can precede the values."""
    head = "vision_model.head"
    weights = tensors[f"{head}.attention.in_proj_weight"].reshape(3, 12, 64, 768)
    biases = tensors[f"{head}.attention.in_proj_bias"].reshape(3, 12, 64)
    query = weights[0] @ tensors[f"{head}.probe"].ravel() + biases[0]
    scores = graph.op("MatMul", x, np.einsum("hd,hdw->wh", query, weights[1]) / 8)
    pooled = graph.op("MatMul", graph.op("Softmax", graph.op("Transpose", scores, perm=[0, 2, 1])), x)
    values = graph.op("MatMul", graph.op("Reshape", pooled, [12, 1, 768]), weights[2].transpose(0, 2, 1))
    x = graph.op("Add", graph.op("Reshape", values, [1, 768]), biases[2].ravel())
    x = graph.float_linear(x, _layer(tensors, f"{head}.attention.out_proj"))
    hidden = graph.float_linear(graph.norm(x, _layer(tensors, f"{head}.layernorm")), _layer(tensors, f"{head}.mlp.fc1"))
    hidden = graph.op("FastGelu", hidden, domain=CONTRIB)
    return graph.op("Add", x, graph.float_linear(hidden, _layer(tensors, f"{head}.mlp.fc2")))
