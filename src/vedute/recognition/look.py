"""A photo under recognition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vedute.features import neural
from vedute.photos import Photo
from vedute.recognition import crops
from vedute.recognition.results import Region


@dataclass
class Look:
    """Each descriptor is computed when it is first asked for, so that a clear answer costs no more than it needs.

    A caller that has stored descriptors passes them in; `load` is then called only if more is needed.
    """

    load: Callable[[], Image.Image]
    size: tuple[int, int]
    position: tuple[float, float] | None = None
    known_semantic: np.ndarray | None = None
    known_visual: np.ndarray | None = None
    known_codes: np.ndarray | None = None
    known_parts: list[tuple[Region, "Look"]] | None = None
    _image: Image.Image | None = None

    @classmethod
    def at(cls, photo: Photo) -> "Look":
        return cls(lambda: photo.image, photo.size, photo.position)

    @property
    def image(self) -> Image.Image:
        if self._image is None:
            self._image = self.load()
        return self._image

    @property
    def semantic(self) -> np.ndarray:
        if self.known_semantic is None:
            self.known_semantic = neural.semantic_vector(self.image)
        return self.known_semantic

    @property
    def vector(self) -> np.ndarray:
        """The global vector as a store keeps it."""
        if self.known_visual is None:
            self.known_visual, self.known_codes = neural.visual_features(self.image)
        return np.concatenate([self.semantic, self.known_visual])

    @property
    def codes(self) -> np.ndarray:
        """The patches' codes."""
        if self.known_codes is None:
            self.known_visual, self.known_codes = neural.visual_features(self.image)
        return self.known_codes

    @property
    def parts(self) -> list[tuple[Region, "Look"]]:
        """The crops that a thorough look adds."""
        if self.known_parts is None:
            self.known_parts = [(region, self._cropped(region)) for region in crops.regions(self.size)]
        return self.known_parts

    def _cropped(self, region: Region) -> "Look":
        left, top, right, bottom = (
            int(side * pixels) for side, pixels in zip(region, self.image.size * 2, strict=True)
        )
        crop = self.image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
        return Look(crop.copy, crop.size)
