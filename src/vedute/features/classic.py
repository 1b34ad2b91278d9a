"""The methods that need no neural model: SIFT features, aggregated over a vocabulary that is learned from photos."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from vedute.features import asmk, phrases, vlad
from vedute.features.description import Description
from vedute.features.keypoints import encode_keypoints
from vedute.features.sift import Sift, extract_sift, whitened
from vedute.features.vocabulary import Vocabulary
from vedute.features.words import bag_of_words
from vedute.index.inverted import HISTOGRAM
from vedute.index.inverted_signatures import SIGNATURES


@dataclass(frozen=True)
class Traits:
    """The default and the largest vocabulary, the type of a vector's entries, and which SIFT is used.

    The paper's methods take Lowe's descriptors as they are; the others take upright ones, as whitened RootSIFT.
    """

    words: int
    most_words: int
    dtype: np.dtype
    upright: bool = False


PHRASE_WORDS = 500
TRAITS = {
    "bow": Traits(8000, 1_000_000, HISTOGRAM),
    "bop": Traits(PHRASE_WORDS, phrases.MOST_WORDS, HISTOGRAM),
    "bow+bop": Traits(8000, 1_000_000, HISTOGRAM),
    "vlad": Traits(64, vlad.MOST_WORDS, np.dtype(np.float16), upright=True),
    "asmk": Traits(16_384, 1_000_000, SIGNATURES, upright=True),
}


def features_of(method: str, image: Image.Image) -> Sift:
    return extract_sift(image, TRAITS[method].upright)


@dataclass(frozen=True)
class ClassicDescriber:
    method: str
    vocabulary: Vocabulary
    phrase_vocabulary: Vocabulary | None = None  # of bow+bop, whose words are too many to pair
    projection: np.ndarray | None = None  # of vlad

    @classmethod
    def learn(cls, method: str, sample: Sequence[Sift], words: int, seed: int = 0) -> Self:
        """Learn from the features of at least one photo."""
        descriptors = np.concatenate([whitened(one) if one.upright else one.descriptors for one in sample])
        vocabulary = Vocabulary.learn(descriptors, words, seed)
        return cls(
            method,
            vocabulary,
            Vocabulary.learn(descriptors, min(words, PHRASE_WORDS), seed) if method == "bow+bop" else None,
            vlad.learn_projection(sample, vocabulary, seed) if method == "vlad" else None,
        )

    @classmethod
    def blank(cls, method: str) -> Self:
        """One that has seen no features, and so has one word."""
        return cls.learn(method, [features_of(method, Image.new("L", (1, 1)))], 1)

    def to_bytes(self) -> bytes:
        """All that was learned, rounded to float16."""
        phrase_centres = self.phrase_vocabulary.centres if self.phrase_vocabulary else None
        arrays = {"words": self.vocabulary.centres, "phrase_words": phrase_centres, "projection": self.projection}
        halves = {name: array.astype(np.float16) for name, array in arrays.items() if array is not None}
        np.savez(buffer := io.BytesIO(), **halves)  # type: ignore[arg-type]
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, method: str, stored: bytes) -> Self:
        arrays = {name: array.astype(np.float32) for name, array in np.load(io.BytesIO(stored)).items()}
        phrase_vocabulary = Vocabulary(arrays["phrase_words"]) if "phrase_words" in arrays else None
        return cls(method, Vocabulary(arrays["words"]), phrase_vocabulary, arrays.get("projection"))

    def vector(self, features: Sift, query: bool = False) -> np.ndarray:
        if self.method == "asmk":
            return asmk.aggregate(whitened(features), self.vocabulary, query)
        if self.method == "bop":
            return phrases.bag_of_phrases(features, self.vocabulary)
        if self.projection is not None:
            return vlad.projected_vlad(whitened(features), self.vocabulary, self.projection)
        words = bag_of_words(features, self.vocabulary)
        if self.phrase_vocabulary is None:
            return words
        return phrases.joined(words, phrases.bag_of_phrases(features, self.phrase_vocabulary))

    def describe(self, image: Image.Image) -> Description:
        return self.description(features_of(self.method, image))

    def description(self, features: Sift) -> Description:
        return Description(self.vector(features), encode_keypoints(features))
