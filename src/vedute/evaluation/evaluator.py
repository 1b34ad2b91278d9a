"""Asks a recognizer about labelled photos, and marks its answers."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from vedute.atlas import load_atlas
from vedute.errors import PhotoError
from vedute.evaluation.outcomes import Outcome, Prediction, Query
from vedute.evaluation.truth import meant_by
from vedute.gallery import Gallery
from vedute.gallery.adding import digest_of
from vedute.parallel import ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look, Recognizer

RANKED = 100  # candidates asked for: a right one further down would add under 0.01 to its reciprocal rank
BRIEF = 5


class Evaluator:
    """`options` are those of `Recognizer`. With `strangers`, each photo is asked again with its landmark left out."""

    def __init__(
        self, gallery: Gallery | None = None, *, atlas: bool = True, strangers: bool = True, **options: Any
    ) -> None:
        self.recognizer = Recognizer(gallery, atlas=atlas, **{"top": RANKED, **options})
        # Where no landmark is right there is no rank to find, and a long list costs more than the answer.
        self._brief = copy.copy(self.recognizer)
        self._brief.top = min(self.recognizer.top, BRIEF)
        self._lock = threading.Lock()
        self._gallery, self._strangers = gallery, strangers
        self._meant_by = cache(partial(meant_by, gallery=gallery, atlas=atlas))

    def ask_many(self, queries: Iterable[Query], look: Callable[[Query], Look] | None = None) -> Iterator[Outcome]:
        """Outcomes in input order. `look` supplies ready descriptors, in place of reading each photo."""
        return ordered_map(lambda query: self.ask(query, look(query) if look else None), queries)

    def ask(self, query: Query, look: Look | None = None) -> Outcome:
        try:
            if look is not None:
                return self._mark(query, look)
            outcome = self._mark(query, Look.at(read_photo(query.photo, self.recognizer.side)))
        except PhotoError as error:
            return Outcome(query, error=str(error))
        known = self._gallery is not None and self._gallery.store.find(digest_of(query.photo)) is not None
        return replace(outcome, in_gallery=known)

    def truth(self, query: Query) -> tuple[str, ...]:
        """The ids that a query's labels mean. Their parts and wholes are right answers too."""
        if query.ids is not None:
            return query.ids
        with self._lock:  # The first look-up loads a list of towns.
            return tuple(dict.fromkeys(id for label in query.labels for id in self._meant_by(label)))

    def _mark(self, query: Query, look: Look) -> Outcome:
        truth, atlas = self.truth(query), load_atlas()

        def is_right(id: str) -> bool:
            return any(atlas.related(id, meant) for meant in truth)

        outcome = Outcome(
            query, truth, Prediction.of((self.recognizer if truth else self._brief).judge(look), is_right)
        )
        if not (truth and self._strangers):
            return outcome
        left_out = Prediction.of(self._brief.judge(look, without=truth[0]), is_right)
        # If it is still known under a second id, the photo was no stranger.
        return outcome if left_out.rank else replace(outcome, left_out=left_out)
