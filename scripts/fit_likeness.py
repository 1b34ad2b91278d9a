"""Fits a neural gallery's calibration, on the references and the background photos.

Each reference is asked of galleries of other references, with and without its own landmark. Its whitening and
yardsticks come from folds that lack that landmark, so that the clues are those of a landmark never seen before.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
from rich.progress import track
from sklearn.cluster import KMeans

from scripts import calibrate
from scripts.calibrate import Episode, Episodes
from scripts.described import Described
from scripts.fit_projections import global_projections
from vedute.atlas import load_atlas
from vedute.features import neural
from vedute.models import unit
from vedute.recognition import contenders
from vedute.recognition.calibration import Network
from vedute.recognition.contenders import Yardsticks
from vedute.recognition.verification import verify

FOLDS, UNITS, PENALTY, SEEDS = 3, 6, 1e-3, 5
CENTRES = 96
STRANGERS = 0.05  # of the references, each with its landmark left out of the 900, are to reach the default confidence
WEIGHTS = {"known": 1.0, "stranger": 0.6, "none": 1.0}


@dataclass(frozen=True)
class Asked:
    """A photo's `row` among the described, and its landmark's number, or -1."""

    row: int
    landmark: int
    fold: int


class Trials:
    """Galleries are masks over the 900 landmarks' references, and are searched exactly."""

    def __init__(self, described: Described) -> None:
        self.described = described
        records = described.table("references-900")
        self.numbers = {name: n for n, name in enumerate(dict.fromkeys(record["landmark"] for record in records))}
        self.rows = described.rows(records)
        self.owners = np.array([self.numbers[record["landmark"]] for record in records])
        self.fitting = self.asked(described.for_fitting("references-900") + described.for_fitting("background"))
        codes = cache(described.codes)
        patches = lru_cache(4096)(lambda row: neural.patch_vectors(codes(row)))
        self._verify = cache(lambda row, reference: verify(patches(row), patches(reference)))
        self._random = np.random.default_rng(0)

    def asked(self, records: list[dict[str, str]]) -> list[Asked]:
        landmarks = [self.numbers.get(record.get("landmark", ""), -1) for record in records]
        pairs = zip(self.described.rows(records).tolist(), landmarks, strict=True)
        return [Asked(row, landmark, (row if landmark < 0 else landmark) % FOLDS) for row, landmark in pairs]

    def yardsticks(self, seen: list[Asked], whitening: neural.Whitening) -> Yardsticks:
        vectors = whitening.apply(self.described.vectors[[it.row for it in seen if it.landmark < 0]])
        scenes = unit(KMeans(CENTRES, n_init=1, random_state=0).fit(vectors).cluster_centers_)
        return Yardsticks(whitening, scenes, load_atlas().embeddings)

    def episodes(self, photos: list[Asked], varied: bool = True) -> Episodes:
        """Without `varied`, only the whole gallery is asked."""
        found = []
        for fold in range(FOLDS):
            seen = [it for it in self.fitting if it.fold != fold]
            projections = global_projections(self.described, np.array([it.row for it in seen]))
            yardsticks = self.yardsticks(seen, neural.Whitening(*projections, neural.whitening().patches))
            vectors = yardsticks.whitening.apply(self.described.vectors)
            references = vectors[self.rows]
            for photo in track([it for it in photos if it.fold == fold], f"Fold {fold + 1} of {FOLDS}"):
                similarities = references @ vectors[photo.row]
                for group, gallery in self._galleries(photo, similarities, varied):
                    found.append(self._episode(photo, similarities, group, gallery, yardsticks))
        return Episodes.of(found)

    def _galleries(self, photo: Asked, similarities: np.ndarray, varied: bool) -> Iterator[tuple[str, np.ndarray]]:
        random, others, own = self._random, self.rows != photo.row, self.owners == photo.landmark
        galleries = {"900": others}
        if varied:
            size, hard = random.choice([1, 5, 45]), random.random() < 0.3
            # A user's landmarks are often of one town, or of one kind.
            pool = np.unique(self.owners[np.argsort(-similarities)[:150]] if hard else self.owners)
            few = np.isin(self.owners, random.choice(pool, min(size, len(pool)), replace=False))
            base = self._thinned(others, 1) if random.random() < 0.3 else others
            galleries |= {"thin": self._thinned(others, random.integers(1, 4)), str(size): (few | own) & base}
        for group, gallery in galleries.items():
            if (gallery & own).any():
                yield group, gallery & own if group == "1" else gallery
            if (gallery & ~own).any():
                yield group, gallery & ~own
        if varied and photo.landmark >= 0 and random.random() < 0.15:
            yield "itself", gallery | ~others

    def _thinned(self, gallery: np.ndarray, most: int) -> np.ndarray:
        """At most so many references a landmark."""
        order = self._random.permutation(np.flatnonzero(gallery))
        order = order[np.argsort(self.owners[order], kind="stable")]
        place = np.arange(len(order)) - np.searchsorted(self.owners[order], self.owners[order])
        return np.bincount(order[place < most], minlength=len(gallery)) > 0

    def _episode(
        self, photo: Asked, similarities: np.ndarray, group: str, gallery: np.ndarray, yardsticks: Yardsticks
    ) -> Episode:
        members = np.flatnonzero(gallery)
        near = members[np.argsort(-similarities[members])[: contenders.NEIGHBOURS]]
        ranked = contenders.contenders(
            zip(similarities[near].tolist(), self.rows[near].tolist(), self.owners[near].tolist(), strict=True)
        )
        leaders = contenders.verify_leaders(ranked, partial(self._verify, photo.row))
        counts, vectors = np.bincount(self.owners[members], minlength=len(self.numbers)), self.described.vectors
        alone = [counts[leader.landmark] == 1 for leader in leaders]
        evidence = contenders.gather(
            vectors[photo.row], ranked, leaders, alone, vectors.__getitem__, operator.eq, yardsticks
        )
        kind = "none" if photo.landmark < 0 else "known" if counts[photo.landmark] else "stranger"
        right = [leader.landmark == photo.landmark for leader in leaders]
        return Episode(evidence.clues, evidence.rivals, right, kind, group, photo.fold, WEIGHTS[kind])


def fitting_episodes(trials: Trials) -> Episodes:
    """Kept beside the descriptors: delete the file after a change to the clues."""
    kept = trials.described.work / "episodes.npz"
    if not kept.exists():
        np.savez(kept, **vars(trials.episodes(trials.fitting)))
    with np.load(kept) as stored:
        return Episodes(**stored)


def out_of_fold(every: Episodes, seeds: int = SEEDS) -> tuple[list[Network], float]:
    """For each fold, a network that has not seen it; and the shift of the prior that they all have."""
    networks = calibrate.fit_folds(every, UNITS, PENALTY, seeds)
    shift = calibrate.prior_shift(every.where((every.group == "900") & (every.kind == "stranger")), networks, STRANGERS)
    return [calibrate.shifted(network, shift) for network in networks], shift


def main() -> None:
    trials = Trials(Described(**vars(Described.parser(__doc__).parse_args())))
    every = fitting_episodes(trials)
    networks, shift = out_of_fold(every)
    for group in np.unique(every.group):
        print(f"gallery {group}, out of fold: {calibrate.rates(every.where(every.group == group), networks)}")
    network = calibrate.shifted(calibrate.fit(every, UNITS, PENALTY, SEEDS), shift)
    scenes = trials.yardsticks(trials.fitting, neural.whitening()).scenes
    np.savez(contenders.FITTED, **vars(network), scenes=scenes.astype(np.float16))


if __name__ == "__main__":
    main()
