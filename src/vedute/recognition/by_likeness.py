"""Matches a photo with a neural gallery."""

import numpy as np

from vedute.features.neural import whitening
from vedute.gallery import Gallery, Reference
from vedute.gallery.neural import NeuralMethod
from vedute.recognition.look import Look
from vedute.recognition.matchers import Question
from vedute.recognition.results import Guess


class LikenessMatcher:
    side = 224

    def __init__(self, gallery: Gallery) -> None:
        assert isinstance(gallery.method, NeuralMethod)
        self._gallery, self._index = gallery, gallery.method.index

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        similarities, ids = self._index.search(whitening().apply(look.vector), 50)
        references = self._gallery.references(ids)
        best: dict[str, tuple[float, Reference]] = {}
        for similarity, id in zip(similarities, ids, strict=True):
            if id in references and references[id].landmark.id != question.without:
                best.setdefault(references[id].landmark.id, (similarity, references[id]))
        return [
            Guess(reference.landmark, 1 / (1 + np.exp(20 * (0.4 - similarity))), "gallery", references=(reference,))
            for similarity, reference in best.values()
        ][: question.top]
