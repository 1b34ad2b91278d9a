"""What every method makes of a photo."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Description:
    """`vector` is searched; `local` verifies a candidate. Both are stored as bytes, so each method knows its dtypes."""

    vector: np.ndarray
    local: np.ndarray


class Describer(Protocol):
    """Describes reference photos. It holds no open file, so that it can be sent to a cluster's workers."""

    def describe(self, image: Image.Image) -> Description: ...
