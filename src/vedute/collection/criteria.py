"""What a photo's sightings depend on, besides the photo, and how they are kept."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from vedute.confidence import STRICT_CONFIDENCE
from vedute.gallery import Gallery
from vedute.recognition import Candidate, Recognizer, version


@dataclass(frozen=True)
class Criteria:
    """The options of a `Recognizer`, which is made only if some photo has not been judged by them yet."""

    gallery: Gallery | None = None
    atlas: bool = True
    min_confidence: float = STRICT_CONFIDENCE
    use_gps: bool = True

    def key(self) -> str:
        """Differs whenever the sightings might."""
        revision = self.gallery.store.latest().token if self.gallery else None
        return json.dumps([version(), revision, self.atlas, self.min_confidence, self.use_gps])

    @cached_property
    def recognizer(self) -> Recognizer:
        return Recognizer(self.gallery, atlas=self.atlas, min_confidence=self.min_confidence, use_gps=self.use_gps)


def encode_sightings(sightings: Sequence[Candidate]) -> str:
    return json.dumps([sighting.to_dict() for sighting in sightings]) if sightings else ""


def decode_sightings(text: str | None) -> tuple[Candidate, ...]:
    if not text:
        return ()
    records = json.loads(text)
    for record in records:
        record.update((key, tuple(value)) for key, value in list(record.items()) if isinstance(value, list))
    return tuple(Candidate(**record) for record in records)
