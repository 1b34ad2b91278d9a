"""Ranks stored vectors by their likeness to a photo, or their fit to some words."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vedute.features import neural
from vedute.gallery.store import Store
from vedute.models import embed_text
from vedute.parallel import ordered_map
from vedute.recognition.verification import verify

SHORTLIST = 1000
BLOCK = 128  # vectors to widen to float32 at a time: they stay in the processor's cache
TURNS = (0, 90, 180, 270)  # degrees: scans and old cameras leave photos on their side, with no EXIF to say so
TURN_COST = 0.06  # of cosine, since most photos are upright; chosen on landmark queries, not on Holidays
NEIGHBOURS = 10
USUAL_SPREAD = 0.5  # the mean cosine distance from a photo to its neighbours, where the score is the plain cosine
LEAST_SPREAD = 0.25  # A burst of near-copies is not a crowd.
VERIFIED = 20
PATCH_SHARE = 2 / 3  # of the score; chosen on landmark queries too

Codes = Callable[[int], bytes | None]  # a stored photo's patch codes, by its id


@dataclass(frozen=True)
class Query:
    """`vectors` (views, 1152) are laid out as the stored ones. Words have one view, whose visual part is 0."""

    vectors: np.ndarray
    codes: Sequence[np.ndarray] = ()  # of each view's patches

    @classmethod
    def of_photo(cls, image: Image.Image) -> "Query":
        views = list(ordered_map(neural.NeuralDescriber().describe, (image.rotate(t, expand=True) for t in TURNS)))
        return cls(np.array([view.vector for view in views], np.float32), [view.local for view in views])

    @classmethod
    def of_words(cls, words: str) -> "Query":
        vectors = np.zeros((1, neural.VISUAL.stop), np.float32)
        vectors[0, neural.SEMANTIC] = embed_text(words)
        return cls(vectors)

    @property
    def is_photo(self) -> bool:
        return len(self.vectors) > 1


def rank(store: Store, query: Query, top: int, among: Collection[int] | None = None) -> list[tuple[int, float]]:
    """The ids and scores of the best photos, best first. The raw vectors, read in one pass, give a shortlist."""

    def score(chunk: tuple[np.ndarray, list[bytes]]) -> tuple[np.ndarray, np.ndarray]:
        ids, stored = chunk
        blocks = (neural.raw_vectors(stored[start : start + BLOCK]) for start in range(0, len(ids), BLOCK))
        return ids, np.concatenate([block @ query.vectors.T for block in blocks]).max(axis=1)

    wanted = None if among is None else np.sort(np.fromiter(among, np.int64, len(among)))
    span = () if wanted is None else (int(wanted[0]) - 1, int(wanted[-1])) if len(wanted) else (0, 0)
    if not (chunks := list(ordered_map(score, store.vectors(*span)))):
        return []
    ids, scores = map(np.concatenate, zip(*chunks, strict=True))
    order = np.argsort(-scores, kind="stable")
    order = order if wanted is None else order[np.isin(ids[order], wanted)]
    if query.is_photo:
        return rerank(store, query, ids[order[: max(top, SHORTLIST)]].tolist(), store.local)[:top]
    return list(zip(ids[order[:top]].tolist(), scores[order[:top]].tolist(), strict=True))


def rerank(store: Store, query: Query, shortlist: list[int], codes: Codes) -> list[tuple[int, float]]:
    """Order a shortlist by `contextual_scores` on the whitened vectors, and the best of it by their patches too."""
    stored = {id: vector for id in shortlist if (vector := store.vector(id))}
    if not stored:
        return []
    whiten = neural.whitening().apply
    ids, views, photos = list(stored), whiten(query.vectors), whiten(neural.raw_vectors(list(stored.values())))
    scores = (1 - PATCH_SHARE) * contextual_scores(views, photos)
    patches = [neural.patch_vectors(view) for view in query.codes]
    for row in np.argsort(-scores, kind="stable")[:VERIFIED]:
        if theirs := codes(ids[row]):
            match = verify(patches[_cosines(views, photos[row]).argmax()], neural.patch_vectors(theirs))
            scores[row] += PATCH_SHARE * match.strengths[match.inliers].sum() / neural.GRID**2
    return sorted(zip(ids, scores.tolist(), strict=True), key=lambda pair: -pair[1])


def _cosines(views: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """(..., v), less the cost of a turn."""
    return photos @ views.T - TURN_COST * (np.arange(len(views)) > 0)


def contextual_scores(views: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """Scores (n,) of unit vectors (n, d) against a query's views (v, d), the upright one first. A copy scores 1.

    This is the contextual dissimilarity measure (Jégou, Harzallah, Schmid): a distance counts for more where a photo
    has close neighbours anyway, so that plain skies and sunsets do not come up for every query.
    """
    distances = np.maximum(1 - _cosines(views, photos).max(axis=1), 0)
    context = photos[:SHORTLIST]
    if len(context) <= NEIGHBOURS:
        return 1 - distances
    spreads = []
    for start in range(0, len(photos), SHORTLIST):
        apart = 1 - photos[start : start + SHORTLIST] @ context.T
        if start == 0:
            np.fill_diagonal(apart, np.inf)
        spreads.append(np.partition(apart, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS].mean(axis=1))
    return 1 - distances * np.sqrt(USUAL_SPREAD / np.maximum(np.concatenate(spreads), LEAST_SPREAD))
