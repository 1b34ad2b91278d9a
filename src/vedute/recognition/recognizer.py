"""Read, describe, search, verify, decide."""

import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from vedute.atlas.atlas import TABLE
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import PhotoError, UsageError
from vedute.features.neural import PROJECTIONS
from vedute.gallery import Gallery
from vedute.parallel import ordered_map
from vedute.photos import Source, read_photo
from vedute.recognition import crops, decision, remote
from vedute.recognition.by_name import NameMatcher
from vedute.recognition.look import Look
from vedute.recognition.matchers import Matcher, Question, gallery_matcher
from vedute.recognition.results import Guess, Result

MOST_CANDIDATES = 100
FEWEST_GUESSES = 5  # asked of each matcher, so that showing fewer candidates changes no answer


@cache
def version() -> str:
    """Changes whenever the same photo and gallery might get another answer: with this code, its fits or the atlas."""
    here = Path(__file__).parent
    files = [*sorted(here.glob("*.py")), *sorted(here.glob("*.npz")), TABLE, PROJECTIONS]
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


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
        if not 1 <= top <= MOST_CANDIDATES:
            raise UsageError(f"the number of candidates must be from 1 to {MOST_CANDIDATES}, not {top}")
        if not 0 <= min_confidence <= 1:
            raise UsageError(f"a confidence is from 0 to 1, not {min_confidence:g}")
        self.gallery, self.top, self.min_confidence = gallery, top, min_confidence
        self._thorough, self._use_gps, self._uses_atlas = thorough, use_gps, atlas
        self._matchers: list[Matcher] = [gallery_matcher(gallery, classifier)] if gallery else []
        self._matchers += [NameMatcher()] if atlas else []
        self.side = max(crops.SIDE * thorough, *(matcher.side for matcher in self._matchers))

    def recognize(self, photo: Source) -> Result:
        """Raises PhotoError if the photo cannot be read."""
        return self.judge(Look.at(read_photo(photo, self.side)), _name(photo))

    def recognize_many(self, photos: Iterable[Source], scheduler: str | None = None) -> Iterator[Result]:
        """Results in input order, as they are ready. An unreadable photo gives a result with an `error`.

        With the address of a Dask `scheduler`, its workers read and describe the photos.
        """
        if isinstance(photos, str | bytes | os.PathLike):
            raise UsageError("recognize_many takes several photos: for those of a folder, pass vedute.walk([folder])")
        if scheduler is None:
            return ordered_map(self._recognize_or_report, photos)
        neural = self.gallery is not None and self.gallery.store.get("method") == "neural"
        looker = remote.Looker(semantic=neural or self._uses_atlas, visual=neural, parts=self._thorough)
        return ordered_map(self._judge_or_report, remote.looks(photos, self.side, looker, scheduler))

    def judge(self, look: Look, name: str | None = None, without: str | None = None) -> Result:
        """Recognise a photo that is read already, and perhaps described. `without` is a landmark's id to leave out."""
        question = Question(max(self.top, FEWEST_GUESSES), without, look.position if self._use_gps else None)
        guesses = self._guesses(look, question)
        if self._thorough:
            parts = [(region, self._guesses(part, question)) for region, part in look.parts]
            guesses = crops.combined(guesses, parts, self.min_confidence)
        sighted = [guess.candidate(look.size) for guess in decision.sightings(guesses, self.min_confidence)]
        return Result(name, None, sighted, [guess.candidate(look.size) for guess in guesses[: self.top]], look.size)

    def _guesses(self, look: Look, question: Question) -> list[Guess]:
        found = [matcher.guesses(look, question) for matcher in self._matchers]
        if question.position:
            found = [decision.seen_from(question.position, guesses) for guesses in found]
        return found[0] if len(found) == 1 else decision.joined(found[0], found[1], self.min_confidence)

    def _judge_or_report(self, described: tuple[Source, Look | PhotoError]) -> Result:
        photo, look = described
        return self.judge(look, _name(photo)) if isinstance(look, Look) else Result(_name(photo), str(look))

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
