"""What was asked, and what came of it: all that the scores and the report are made from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from vedute.gallery import Label
from vedute.recognition import Candidate, Result


@dataclass(frozen=True)
class Query:
    """A photo and what it shows. No `labels` means no landmark; of several, any one is a right answer.

    `ids`, where given, are the known landmarks that the labels mean, which are then not looked up by name.
    """

    photo: Path
    labels: tuple[Label, ...] = ()
    suite: str | None = None
    ids: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Prediction:
    """A marked result. `rank` is the first right candidate's, from 1; `right` and `wrong` count its sightings.

    For the report, `best` is the first candidate, `match` the first right one, and `mistake` the first wrong sighting.
    """

    confidence: float | None = None
    rank: int | None = None
    right: int = 0
    wrong: int = 0
    best: Candidate | None = None
    match: Candidate | None = None
    mistake: Candidate | None = None

    @classmethod
    def of(cls, result: Result, is_right: Callable[[str], bool]) -> "Prediction":
        """Mark a result, given a test of a landmark's id."""
        if not result.candidates:
            return cls()
        rank = next((rank for rank, found in enumerate(result.candidates, 1) if is_right(found.id)), None)
        wrong = [found for found in result.landmarks if not is_right(found.id)]
        kept = (result.candidates[0], result.candidates[rank - 1] if rank else None, next(iter(wrong), None))
        shown = [found and replace(found, matches=None) for found in kept]
        return cls(result.candidates[0].confidence, rank, len(result.landmarks) - len(wrong), len(wrong), *shown)

    @property
    def sighted(self) -> bool:
        return self.right + self.wrong > 0


@dataclass(frozen=True)
class Outcome:
    """`truth` holds the ids that the labels mean: none if the recognizer does not know the landmark at all.

    `left_out` is the answer with that landmark left out, which makes the photo a stranger. `in_gallery` says that the
    photo is itself a reference. With an `error` the photo could not be read, and counts in no score.
    """

    query: Query
    truth: tuple[str, ...] = ()
    asked: Prediction = Prediction()
    left_out: Prediction | None = None
    in_gallery: bool = False
    error: str | None = None

    @property
    def stranger(self) -> Prediction | None:
        """The answer to this photo while its landmark was not known, by nature or by leaving it out."""
        return self.asked if self.query.labels and not self.truth else self.left_out
