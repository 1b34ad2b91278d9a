"""Read, describe, search, verify, decide."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from vedute.atlas import load_atlas
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import PhotoError, UsageError
from vedute.gallery import Gallery
from vedute.parallel import ordered_map
from vedute.photos import Source, read_photo
from vedute.recognition import remote
from vedute.recognition.by_name import NameMatcher
from vedute.recognition.look import Look
from vedute.recognition.matchers import Matcher, Question, gallery_matcher
from vedute.recognition.results import Result

MOST_CANDIDATES = 100


def version() -> str:
    """Changes whenever the same photo and gallery might get another answer."""
    return "0"


class Recognizer:
    """Names landmarks from the atlas, a gallery, or both. Safe to share between threads."""

    def __init__(
        self,
        gallery: Gallery | None = None,
        *,
        atlas: bool = True,
        top: int = 5,
        min_confidence: float = DEFAULT_CONFIDENCE,
        thorough: bool = False,
        use_gps: bool = True,
        classifier: str | None = None,
    ) -> None:
        if gallery is None and (classifier or not atlas):
            raise UsageError(f"{'a classifier' if classifier else 'recognising without the atlas'} needs a gallery")
        self.gallery, self.top, self.min_confidence = gallery, top, min_confidence
        self._matchers: list[Matcher] = [gallery_matcher(gallery, classifier)] if gallery else []
        self._matchers += [NameMatcher(load_atlas())] if atlas else []
        self._uses_atlas = atlas
        self.side = max(matcher.side for matcher in self._matchers)

    def recognize(self, photo: Source) -> Result:
        """Raises PhotoError if the photo cannot be read."""
        return self.judge(Look.at(read_photo(photo, self.side)), _name(photo))

    def recognize_many(self, photos: Iterable[Source], scheduler: str | None = None) -> Iterator[Result]:
        """Results in input order, as they are ready. An unreadable photo gives a result with an `error`.

        With the address of a Dask `scheduler`, its workers read and describe the photos.
        """
        if scheduler is None:
            return ordered_map(self._recognize_or_report, photos)
        neural = self.gallery is not None and self.gallery.store.get("method") == "neural"
        looker = remote.Looker(semantic=neural or self._uses_atlas, visual=neural)
        return ordered_map(self._judge_or_report, remote.looks(photos, self.side, looker, scheduler))

    def _judge_or_report(self, described: tuple[Source, Look | PhotoError]) -> Result:
        photo, look = described
        return self.judge(look, _name(photo)) if isinstance(look, Look) else Result(_name(photo), str(look))

    def judge(self, look: Look, name: str | None = None, without: str | None = None) -> Result:
        guesses = [guess for matcher in self._matchers for guess in matcher.guesses(look, Question(self.top, without))]
        candidates = [guess.candidate(look.size) for guess in sorted(guesses, key=lambda guess: -guess.confidence)]
        sightings = [best for best in candidates[:1] if best.confidence >= self.min_confidence]
        return Result(name, None, sightings, candidates[: self.top], look.size)

    def _recognize_or_report(self, photo: Source) -> Result:
        try:
            return self.recognize(photo)
        except PhotoError as error:
            return Result(_name(photo), str(error))


def _name(photo: Source) -> str | None:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def recognize(photo: Source, gallery: Gallery | str | os.PathLike[str] | None = None, **options: Any) -> Result:
    """Recognise one photo: a path, bytes, a PIL image or an array. `options` are those of `Recognizer`."""
    if isinstance(gallery, str | os.PathLike):
        with Gallery.open(gallery) as opened:
            return recognize(photo, opened, **options)
    return Recognizer(gallery, **options).recognize(photo)
