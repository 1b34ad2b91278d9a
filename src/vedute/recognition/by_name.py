"""Matches a photo with the atlas: how well each name fits it, against the other names and everyday scenes."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from vedute.atlas import Atlas, distance, load_atlas
from vedute.recognition.calibration import Network, confidences, trailing
from vedute.recognition.decision import rivalry
from vedute.recognition.look import Look
from vedute.recognition.matchers import Question
from vedute.recognition.position import Whereabouts
from vedute.recognition.results import Guess

FITTED = Path(__file__).with_name("names.npz")
WEIGHED = 3  # names whose clues are gathered
FIELD = 60  # names among which their rivals are sought
# Scores are cosines. SigLIP2 was trained with one unit of log-odds to this much:
STEP = 0.009
FAME = 0.004  # added for each step of fame: travellers photograph the famous more
OUT_OF_SIGHT = 0.005  # taken from a rival that the photo's GPS rules out
NEARBY = 25  # km

CLUES = {
    "fit": ("score",),
    "rivals": ("lead", "lead over nearby", "own share", "crowding"),
    "scenes": ("lead over scenes",),
    "fame": ("fame",),
}


@dataclass(frozen=True)
class Evidence:
    """The atlas's best `rows` and their `scores`. The first few have `clues`, in the order of CLUES, and `rivals`."""

    rows: np.ndarray
    scores: np.ndarray
    clues: np.ndarray
    rivals: np.ndarray


class Names:
    """The atlas, laid out for matching."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self._fame = np.array([landmark.fame for landmark in atlas.landmarks], np.float32)
        self._whereabouts = Whereabouts.of(atlas.landmarks)
        self._kin: dict[int, list[int]] = {row: [row] for row in range(len(atlas.landmarks))}
        for row, landmark in enumerate(atlas.landmarks):
            for whole in atlas.wholes(landmark.id):
                self._kin[row].append(atlas.rows[whole])
                self._kin[atlas.rows[whole]].append(row)

    def gather(self, embedding: np.ndarray, question: Question) -> Evidence:
        atlas, embedding = self.atlas, embedding.astype(np.float32)
        scores = atlas.embeddings @ embedding + FAME * self._fame
        if question.without in atlas.rows:
            scores[self._kin[atlas.rows[question.without]]] = -1
        hidden = np.zeros(len(scores), bool)
        if question.position:
            hidden = self._whereabouts.log_odds(question.position) == -np.inf
            scores[hidden] -= OUT_OF_SIGHT
        rows = _best(scores - hidden, max(question.top, WEIGHED))
        scenes = _best(atlas.decoys @ embedding, 5)
        clues = [self._clues(row, embedding, scores, hidden, atlas.decoys[scenes]) for row in rows[:WEIGHED]]
        leaders = [atlas.landmarks[row] for row in rows[:WEIGHED]]
        rivals = [[rivalry(a, b) for b in leaders] for a in leaders]
        return Evidence(rows, (scores - hidden)[rows], np.array(clues), np.array(rivals))

    def _clues(
        self, row: int, embedding: np.ndarray, scores: np.ndarray, hidden: np.ndarray, scenes: np.ndarray
    ) -> list[float]:
        # A better name that is out of sight is the original of a replica. The lesser ones still set the bar.
        others = np.where(hidden & (scores > scores[row]) & ~hidden[row], -1, scores)
        others[self._kin[row]] = -1
        rivals, positions = _best(others, FIELD), self._whereabouts.positions
        nearby = [*rivals[distance(positions[rivals], positions[row]) < NEARBY], rivals[-1]]
        # The name's weight where the photo is explained by it, its rivals and the scenes together.
        basis = np.vstack([self.atlas.embeddings[[row, *rivals[:12]]], scenes[:4]])
        share = np.linalg.solve(basis @ basis.T + 0.1 * np.eye(len(basis)), basis @ embedding)[0]
        score = scores[row]
        leads = [score - others[rivals[0]], score - others[nearby[0]]]
        return [score, *leads, share, self.atlas.crowding[row], score - scenes[-1] @ embedding, self._fame[row]]


@cache
def _fitted() -> tuple[Names, Network]:
    return Names(load_atlas()), Network.load(FITTED)


class NameMatcher:
    side = 224

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        names, network = _fitted()
        found = names.gather(look.semantic, question)
        shares = confidences(network.log_odds(found.clues), found.rivals)
        others = trailing(shares.min(), (found.scores[WEIGHED - 1] - found.scores[WEIGHED:]) / STEP)
        pairs = sorted(zip(found.rows, [*shares.tolist(), *others.tolist()], strict=True), key=lambda pair: -pair[1])
        return [Guess(names.atlas.landmarks[row], share, "atlas") for row, share in pairs]


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    best = np.argpartition(-scores, count)[:count]
    return best[np.argsort(-scores[best], kind="stable")]
