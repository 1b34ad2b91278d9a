"""What the catalog remembers of each sidecar.

The ids that were written to it, so that a tag stays away if the user deletes the whole file; and the outcome for the
state that it was last seen in, so that an unchanged sidecar is not opened again. Undoing needs neither.
"""

import json
import os
from collections.abc import Collection
from dataclasses import astuple
from functools import cache
from pathlib import Path

from vedute.collection.keywords import Tag
from vedute.collection.sidecars import Change
from vedute.gallery.store import Store


class SidecarMemory:
    """Reads all at the start. Call `remember` within `Store.writing`."""

    def __init__(self, store: Store) -> None:
        self._store = store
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
        self._store.query("INSERT OR REPLACE INTO sidecars VALUES (?, ?, ?, ?)", row)

    def _key(self, sidecar: str) -> bytes:
        folder, separator, name = sidecar.rpartition(os.sep)
        return os.fsencode(self._real(folder + separator) + os.sep + name)


def _ids(change: Change) -> tuple[frozenset[str], frozenset[str]]:
    return change.ours, change.declined


def _decode(outcome: str) -> tuple[tuple[Tag, ...], tuple[Tag, ...], frozenset[str], frozenset[str]]:
    added, removed, ours, declined = json.loads(outcome)
    return tuple(Tag(*tag) for tag in added), tuple(Tag(*tag) for tag in removed), frozenset(ours), frozenset(declined)
