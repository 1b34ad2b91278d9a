"""Matches a photo with a neural gallery: search, verify the leaders, and weigh the evidence."""

from collections.abc import Hashable
from functools import cache
from typing import cast

import numpy as np

from vedute.atlas import Landmark, load_atlas
from vedute.features.neural import SEMANTIC_SHARE, patch_vectors, raw_vectors, whitening
from vedute.gallery import Gallery, Reference
from vedute.gallery.neural import NeuralMethod
from vedute.recognition import contenders
from vedute.recognition.calibration import Network, confidences, trailing
from vedute.recognition.contenders import NEIGHBOURS, SOFTNESS, Contender, Yardsticks
from vedute.recognition.decision import related
from vedute.recognition.look import Look
from vedute.recognition.matchers import Question
from vedute.recognition.position import Whereabouts
from vedute.recognition.results import Guess
from vedute.recognition.verification import LOCALISED, Verification, region, verify

MOST_NEIGHBOURS = 1024  # searched for where one landmark's references crowd out all its rivals
# A glance is a search by SigLIP2 alone. It refuses, without running DINOv2, if no reference is this alike: the least
# for a small gallery, rising with what a larger one offers by chance.
GLANCE_LEAST, GLANCE_MOST, GLANCE_LEAD = 0.2, 0.33, 0.17
GLANCED = 20_000  # references, beyond which every photo is like some


@cache
def _fitted() -> tuple[Network, Yardsticks]:
    with np.load(contenders.FITTED) as stored:
        scenes = stored["scenes"].astype(np.float32)
    return Network.load(contenders.FITTED), Yardsticks(whitening(), scenes, load_atlas().embeddings)


class _Removed(Exception):
    """A reference that the search found has been removed since."""


class LikenessMatcher:
    side = 224

    def __init__(self, gallery: Gallery) -> None:
        assert isinstance(gallery.method, NeuralMethod)
        self._gallery, self._method = gallery, gallery.method

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        if self._gallery.store.latest().last_photo <= GLANCED:
            glance = whitening().apply_semantic(look.semantic)
            # In a reference's vector, SigLIP2's part is shorter than 1.
            similarities = self._method.index.search(glance, NEIGHBOURS)[0] / SEMANTIC_SHARE**0.5
            needed = np.clip(similarities.min(initial=1) + GLANCE_LEAD, GLANCE_LEAST, GLANCE_MOST)
            if similarities.max(initial=0) < needed:
                ranked, references = self._search(glance, question)
                return _also_rans(ranked[: question.top], references, 1, needed * SEMANTIC_SHARE**0.5)
        while True:
            try:
                return self._weighed(look, question)
            except _Removed:
                continue

    def _weighed(self, look: Look, question: Question) -> list[Guess]:
        vector = whitening().apply(look.vector)
        ranked, references = self._search(vector, question)
        if not ranked:
            return []
        patches = cache(lambda: patch_vectors(look.codes))

        def verified(photo: int) -> Verification | None:
            codes = self._method.codes(photo)
            return verify(patches(), patch_vectors(codes)) if codes else None

        leaders = contenders.verify_leaders(ranked, verified)
        counts = self._gallery.photo_counts(_landmark(leader).id for leader in leaders)
        alone = [counts.get(_landmark(leader).id) == 1 for leader in leaders]
        network, yardsticks = _fitted()
        evidence = contenders.gather(look.vector, ranked, leaders, alone, self._stored, _related, yardsticks)
        shares = confidences(network.log_odds(evidence.clues), evidence.rivals)
        namesakes = [load_atlas().landmarks[evidence.name].id if shared else None for shared in evidence.share_name]
        guesses = [_guess(*each, references) for each in zip(leaders, shares.tolist(), namesakes, strict=True)]
        guesses.sort(key=lambda guess: -guess.confidence)
        others = ranked[len(leaders) : question.top]
        return guesses + _also_rans(others, references, guesses[-1].confidence, leaders[-1].score)

    def _search(self, vector: np.ndarray, question: Question) -> tuple[list[Contender], dict[int, Reference]]:
        """The landmarks that the question allows, by their nearest references."""
        count = NEIGHBOURS + 2 * question.top
        while True:
            similarities, ids = self._method.index.search(vector, count)
            references = self._gallery.references(ids)
            landmarks = {reference.landmark for reference in references.values()}
            if len(ids) < count or count >= MOST_NEIGHBOURS or len(landmarks) > max(question.top, 3):
                break
            count *= 4
        allowed = _allowed(landmarks, question)
        found = zip(similarities.tolist(), map(references.get, ids.tolist()), strict=True)
        near = [(similarity, it.id, it.landmark) for similarity, it in found if it and it.landmark in allowed]
        return contenders.contenders(near), references

    def _stored(self, photos: list[int]) -> np.ndarray:
        vectors = [vector for photo in photos if (vector := self._gallery.store.vector(photo))]
        if len(vectors) < len(photos):
            raise _Removed
        return raw_vectors(vectors)


def _allowed(landmarks: set[Landmark], question: Question) -> set[Landmark]:
    """Those out of the camera's sight drop out, as rivals too; unless all are, which the decision then sees."""
    known = [landmark for landmark in landmarks if question.allows(landmark.id)]
    if question.position is None:
        return set(known)
    in_sight = Whereabouts.of(known).log_odds(question.position) > -np.inf
    return {it for it, seen in zip(known, in_sight, strict=True) if seen} or set(known)


def _landmark(contender: Contender) -> Landmark:
    return cast(Landmark, contender.landmark)


def _related(a: Hashable, b: Hashable) -> bool:
    return related(cast(Landmark, a), cast(Landmark, b))


def _guess(leader: Contender, confidence: float, namesake: str | None, references: dict[int, Reference]) -> Guess:
    matching = {photo: match for photo, match in leader.verified.items() if len(match.telling) >= LOCALISED}
    evidence = tuple(references[photo] for photo in matching or leader.photos[:1])
    matches = next((match.matches for match in matching.values()), None)
    return Guess(_landmark(leader), confidence, "gallery", region(matching.values()), evidence, matches, namesake)


def _also_rans(ranked: list[Contender], references: dict[int, Reference], below: float, score: float) -> list[Guess]:
    shares = trailing(below, (score - np.array([contender.score for contender in ranked])) / SOFTNESS)
    return [
        Guess(_landmark(contender), share, "gallery", references=(references[contender.photos[0]],))
        for contender, share in zip(ranked, shares.tolist(), strict=True)
    ]
