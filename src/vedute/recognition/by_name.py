"""Matches a photo with the atlas."""

import numpy as np

from vedute.atlas import Atlas
from vedute.recognition.look import Look
from vedute.recognition.matchers import Question
from vedute.recognition.results import Guess


class NameMatcher:
    side = 224

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        scores = self._atlas.embeddings @ look.semantic.astype(np.float32)
        return [
            Guess(self._atlas.landmarks[row], 1 / (1 + np.exp(200 * (0.13 - scores[row]))), "atlas")
            for row in np.argsort(-scores)[: question.top]
        ]
