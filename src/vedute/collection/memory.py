"""What the catalog remembers of each sidecar.

The ids that were written to it, so that a tag stays away if the user deletes the whole file; and the outcome for the
state that it was last seen in, so that an unchanged sidecar is not opened again. Undoing needs neither.
"""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import astuple
from functools import cache
from pathlib import Path

from vedute.collection.keywords import Tag
from vedute.collection.listing import key_range
from vedute.collection.sidecars import Change
from vedute.gallery.store import Store
from vedute.photos import xmp_names


class SidecarMemory:
    """Reads all at the start. Call `remember` within `Store.writing`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._rows = {row[0]: row[1:] for row in store.query("SELECT key, written, state, outcome FROM sidecars")}
        self._real = cache(lambda folder: str(Path(folder).resolve()))
        self._decoded = cache(_decode)  # Most sidecars share their outcome with many others.

    def written(self, sidecar: str) -> set[str]:
        row = self._rows.get(self._key(sidecar))
        return set(json.loads(row[0])) if row else set()

    def outcome(self, sidecar: str, state: str) -> Change | None:
        """What there is left to do, if the sidecar was last seen in this state."""
        row = self._rows.get(self._key(sidecar))
        return Change(sidecar, *self._decoded(row[2])) if row and row[1] == state else None

    def remember(self, left: Change, written: Collection[str], state: str | None = None) -> None:
        outcome = [*([astuple(tag) for tag in tags] for tags in (left.added, left.removed)), *map(sorted, _ids(left))]
        row = [self._key(left.sidecar), json.dumps(sorted(written)), state, json.dumps(outcome)]
        self.store.query("INSERT OR REPLACE INTO sidecars VALUES (?, ?, ?, ?)", row)

    def previewed(self, path: Path) -> Iterator[tuple[str, list[Tag]]]:
        """The sidecars in a folder, of a photo, or at a path, with the tags that a preview left for them."""
        if path.is_dir():
            base = key_range(path)[0]
            keys = [key for key in self._rows if key.startswith(base)]
        else:
            keys = [self._key(str(path.with_name(name))) for name in (path.name, *xmp_names(path.name))]
        for key in dict.fromkeys(keys):
            if key in self._rows and (tags := self._decoded(self._rows[key][2])[0]):
                sidecar = os.fsdecode(key)
                yield sidecar, [tag for tag in tags if tag.id not in self.written(sidecar)]

    def withhold(self, sidecar: str, tags: Collection[Tag]) -> None:
        """Count these as written, and so, since the sidecar lacks them, as deleted by the user."""
        written = json.dumps(sorted(self.written(sidecar) | {tag.id for tag in tags}))
        self.store.query("UPDATE sidecars SET written = ?, state = NULL WHERE key = ?", [written, self._key(sidecar)])

    def _key(self, sidecar: str) -> bytes:
        folder, separator, name = sidecar.rpartition(os.sep)
        return os.fsencode(self._real(folder + separator) + os.sep + name)


def _ids(change: Change) -> tuple[frozenset[str], frozenset[str]]:
    return change.ours, change.declined


def _decode(outcome: str) -> tuple[tuple[Tag, ...], tuple[Tag, ...], frozenset[str], frozenset[str]]:
    added, removed, ours, declined = json.loads(outcome)
    return tuple(Tag(*tag) for tag in added), tuple(Tag(*tag) for tag in removed), frozenset(ours), frozenset(declined)
