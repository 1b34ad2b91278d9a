"""Running a model on ONNX Runtime, and converting it on first use."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vedute.models import hub
from vedute.models.cache import cached

# Raise this when a graph changes, so that cached conversions are made again.
CONVERSION = 1
# Below this cosine with the float model, int8 arithmetic is unsound on this CPU, and the float model is kept.
SOUND = 0.97


def open_session(model: Path | bytes) -> Any:
    """A session that computes on the calling thread: one photo a core beats one photo on all cores."""
    return _session(model, unsigned_weights=saturates())


def saturates() -> bool:
    """Whether this CPU clips sums of uint8 x int8 products, as x86 without VNNI does."""

    def probe(_: Path) -> bytes:
        from vedute.models.graph import Affine, Graph

        graph = Graph(int8=True)
        total = graph.linear("input", Affine(np.ones((64, 64), np.float32), np.zeros(64, np.float32)))
        return graph.model(ones, [total])

    ones = np.ones((8, 64), np.float32)
    sums = _session(cached("probe.onnx", probe), unsigned_weights=False).run(None, {"input": ones})[0]
    return not np.allclose(sums, 64, rtol=0.01)


def _session(model: Path | bytes, unsigned_weights: bool) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # uint8 weights cannot saturate, but halve the speed. ONNX Runtime's own test of the CPU errs on AMD's with VNNI.
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned_weights)))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True)
class Recipe:
    """How to make a model. `architecture` names a function in `architectures`, which is slow to import."""

    architecture: str
    header: hub.Source
    body: hub.Source
    example: Callable[[], np.ndarray]

    def convert(self, folder: Path) -> bytes:
        """The int8 graph, unless it disagrees with the float one on this CPU."""
        from vedute.models import architectures

        build, example = getattr(architectures, self.architecture), self.example()
        with hub.tensors(self.header, self.body, folder) as tensors:
            exact = open_session(build(tensors, example, int8=False)).run(None, {"input": example})[0]
            model: bytes = build(tensors, example, int8=True)
            rounded = open_session(model).run(None, {"input": example})[0]
            sound = exact @ rounded >= SOUND * np.linalg.norm(exact) * np.linalg.norm(rounded)
            return model if sound else build(tensors, example, int8=False)


class Model:
    """A model that loads on first use, once, and may then be run from many threads."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._session: Any = None
        self._lock = threading.Lock()

    def load(self) -> None:
        with self._lock:
            if self._session is None:
                name = f"{self.recipe.architecture}-{self.recipe.body.revision[:8]}-{CONVERSION}.onnx"
                self._session = open_session(cached(name, self.recipe.convert))

    def run(self, values: np.ndarray) -> list[np.ndarray]:
        """One input a call: int8 scales are found from the whole input, so a batch would make results depend on it."""
        self.load()
        outputs: list[np.ndarray] = self._session.run(None, {"input": values})
        return outputs
