"""The two photos that scikit-learn ships, found without the cost of importing it."""

from importlib.util import find_spec
from pathlib import Path

CREDIT = "Photos: the Summer Palace by danielbuechele and a flower by vultilion, both from Flickr, CC BY 2.0."


def sample_photos() -> tuple[Path, Path]:
    """The Summer Palace in Beijing, and a flower."""
    spec = find_spec("sklearn")
    assert spec and spec.origin, "scikit-learn is a dependency"
    folder = Path(spec.origin).parent / "datasets" / "images"
    return folder / "china.jpg", folder / "flower.jpg"
