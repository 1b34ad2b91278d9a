"""The seam between a way of matching photos and the decision."""

from dataclasses import dataclass
from typing import Protocol

from vedute.atlas import load_atlas
from vedute.gallery import Gallery
from vedute.recognition.look import Look
from vedute.recognition.results import Guess


@dataclass(frozen=True)
class Question:
    """Asks for at least `top` guesses. `without` is a landmark to pretend not to know, which makes a stranger."""

    top: int
    without: str | None = None
    position: tuple[float, float] | None = None  # the camera's, where it is to count

    def allows(self, landmark_id: str) -> bool:
        """Leaving a landmark out leaves out its parts and its wholes too."""
        return not (self.without and load_atlas().related(landmark_id, self.without))


class Matcher(Protocol):
    """`side` is the least number of pixels a side that it wants of a photo. Called from many threads."""

    side: int

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        """One guess a landmark, best first."""


def gallery_matcher(gallery: Gallery, classifier: str | None) -> Matcher:
    if gallery.store.get("method") != "neural":
        from vedute.recognition.by_sift import SiftMatcher

        return SiftMatcher(gallery, classifier)
    from vedute.recognition.by_likeness import LikenessMatcher

    if classifier is None:
        return LikenessMatcher(gallery)
    from vedute.recognition.by_classifier import ClassifiedMatcher

    return ClassifiedMatcher(gallery, classifier, LikenessMatcher(gallery))
