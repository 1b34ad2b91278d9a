"""Matches a photo with a gallery of SIFT features: search, verify the nearest references, and weigh the evidence."""

import threading
from collections import Counter
from dataclasses import dataclass

import numpy as np

from vedute.atlas import Landmark
from vedute.features.classic import features_of
from vedute.features.keypoints import Keypoints
from vedute.features.sift import SIDE
from vedute.gallery import Gallery, Reference
from vedute.gallery.classic import ClassicMethod, Learned
from vedute.recognition.by_classifier import GalleryClassifier, Neighbours, descending, neighbours
from vedute.recognition.look import Look
from vedute.recognition.matchers import Question
from vedute.recognition.results import Guess
from vedute.recognition.sift_verifier import Verification, verify

VERIFIED, VERIFIED_A_LANDMARK = 20, 6  # references
CHANCE = 6  # inliers that the best of so many unrelated photos usually has
# The log-odds of being right are these weights times `Finding.clues`. Fitted by benchmarks.paper.fit_confidence.
WEIGHTS = np.array([-11.84, 2.35, 1.81, 3.95, -3.86])


@dataclass(frozen=True)
class SiftQuery:
    """A described photo, and what is known so far of how references fit it, by their ids."""

    vector: np.ndarray
    keypoints: Keypoints
    verified: dict[int, tuple[Keypoints, Verification]]


@dataclass(frozen=True)
class Check:
    reference: Reference
    similarity: float
    keypoints: Keypoints
    verification: Verification

    @property
    def inliers(self) -> np.ndarray:
        return self.verification.inliers


@dataclass(frozen=True)
class Finding:
    """The checks of one landmark's references, the one with the most inliers first.

    `rival` is the most inliers that any other landmark has in the same part of the photo.
    """

    checks: list[Check]
    rival: int

    @property
    def landmark(self) -> Landmark:
        return self.checks[0].reference.landmark

    @property
    def score(self) -> float:
        """What landmarks are ranked by: a vote in which a strong reference far outweighs several weak ones.

        Support varies at random while it is small, so it is damped, and then similarity decides.
        """
        return sum((max(0, check.similarity) * (check.verification.support + CHANCE)) ** 2 for check in self.checks)

    @property
    def clues(self) -> np.ndarray:
        best, second = [*(len(check.inliers) for check in self.checks), 0][:2]
        counts = [
            best,
            max(check.verification.support for check in self.checks),
            max(second, CHANCE),
            max(self.rival, CHANCE),
        ]
        return np.array([1, *np.log1p(counts)])

    @property
    def confidence(self) -> float:
        """However many inliers it has, a landmark is not sure while a rival has half as many beyond chance."""
        contest = max(0, self.rival - CHANCE) / max(1, len(self.checks[0].inliers) - CHANCE)
        return float(1 / (1 + max(np.exp(-WEIGHTS @ self.clues), contest**3)))


class SiftMatcher:
    side = SIDE

    def __init__(self, gallery: Gallery, classifier: str | None = None) -> None:
        assert isinstance(gallery.method, ClassicMethod)
        self._gallery, self._method = gallery, gallery.method
        self._classifier = None if classifier is None else GalleryClassifier(gallery, classifier)
        self._recent = threading.local()

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        while True:
            learned = self._method.learned()
            query = self.query(look, learned)
            near = neighbours(self._gallery, learned.index, query.vector, question)
            by_id = {found.landmark.id: _guess(query.keypoints, found) for found in self.findings(query, near)}
            for _, known in near:
                by_id.setdefault(known.landmark.id, Guess(known.landmark, 0.0, "gallery", references=(known,)))
            guesses = list(by_id.values())
            if self._classifier:
                guesses = self._classifier.reorder(guesses, query.vector, near, question)
            if self._method.learned() is learned:
                return descending(guesses)[: question.top]

    def query(self, look: Look, learned: Learned) -> SiftQuery:
        """Each thread keeps its last, since evaluation asks about every photo twice."""
        recent = self._recent
        if getattr(recent, "look", None) is not look or recent.learned is not learned:
            features = features_of(self._method.name, look.image)
            recent.query = SiftQuery(learned.describer.vector(features, query=True), Keypoints.of(features), {})
            recent.look, recent.learned = look, learned
        return recent.query

    def findings(self, query: SiftQuery, near: Neighbours) -> list[Finding]:
        """Verify the nearest references. One finding for each of their landmarks, the best first."""
        checks: list[Check] = []
        taken = Counter[str]()
        for similarity, reference in near:
            taken[reference.landmark.id] += 1
            if len(checks) == VERIFIED or taken[reference.landmark.id] > VERIFIED_A_LANDMARK:
                continue
            if reference.id not in query.verified and (stored := self._gallery.store.local(reference.id)):
                keypoints = Keypoints.decode(stored)
                query.verified[reference.id] = keypoints, verify(query.keypoints, keypoints)
            if reference.id in query.verified:
                checks.append(Check(reference, similarity, *query.verified[reference.id]))
        by_landmark: dict[str, list[Check]] = {}
        for check in sorted(checks, key=lambda check: -len(check.inliers)):
            by_landmark.setdefault(check.reference.landmark.id, []).append(check)
        findings = []
        for own in by_landmark.values():
            inside = _within(query.keypoints.places, _bounds(query.keypoints, own[0]))
            rivals = (
                np.count_nonzero(inside[other[0].inliers[:, 0]]) for other in by_landmark.values() if other is not own
            )
            findings.append(Finding(own, int(max(rivals, default=0))))
        return sorted(findings, key=lambda finding: -finding.score)


def _bounds(query: Keypoints, check: Check) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the inliers' patches, in pixels."""
    places, radii = query.places[check.inliers[:, 0]], 3 * np.abs(query.frames[check.inliers[:, 0]])
    left, top = (np.min(axis - radii, initial=SIDE) for axis in (places.real, places.imag))
    right, bottom = (np.max(axis + radii, initial=0) for axis in (places.real, places.imag))
    return left, top, right, bottom


def _within(places: np.ndarray, bounds: tuple[float, float, float, float]) -> np.ndarray:
    left, top, right, bottom = bounds
    return (left <= places.real) & (places.real <= right) & (top <= places.imag) & (places.imag <= bottom)


def _guess(query: Keypoints, finding: Finding) -> Guess:
    best = finding.checks[0]
    evidence = (best.reference, *(check.reference for check in finding.checks[1:3] if len(check.inliers) > 2 * CHANCE))
    if len(best.inliers) <= CHANCE:
        return Guess(finding.landmark, finding.confidence, "gallery", references=evidence)
    left, top, right, bottom = np.clip(np.divide(_bounds(query, best), query.size * 2), 0, 1).tolist()
    places = np.column_stack([query.places[best.inliers[:, 0]], best.keypoints.places[best.inliers[:, 1]]])
    matches = np.clip(places.view(places.real.dtype) / (query.size + best.keypoints.size), 0, 1)
    return Guess(finding.landmark, finding.confidence, "gallery", (left, top, right, bottom), evidence, matches)
