"""Files that are made from a store, and made again when they are missing, stale or damaged."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from vedute.errors import StoreError
from vedute.files import DRAFTS
from vedute.gallery.store import DERIVED, PATIENCE, Revision, Store


class Derived:
    """The files `derived/NAME.TOKEN` of a store, each for the revision with that token."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._folder = store.folder / DERIVED
        self._name = name

    def newest(self) -> tuple[Path, Revision] | None:
        """The file that is least behind. One from another gallery, or from a lost future of this one, is ignored."""
        found = [(path, revision) for path, revision in self._files() if revision]
        return max(found, key=lambda pair: pair[1].number, default=None)

    def keep(self, revision: Revision, save: Callable[[Path], None]) -> None:
        """Have `save` write the file for a revision atomically, and drop older ones. Where it cannot, do without."""
        from filelock import FileLock

        with suppress(OSError, StoreError):
            self._folder.mkdir(exist_ok=True)
            with FileLock(self._folder / ".lock", PATIENCE):
                for draft in self._folder.glob(DRAFTS):  # Under the lock, only a killed process can have left one.
                    draft.unlink()
                save(self._folder / f"{self._name}.{revision.token}")
                for path, other in self._files():
                    if other is None or other.number < revision.number:
                        path.unlink(missing_ok=True)

    def _files(self) -> Iterator[tuple[Path, Revision | None]]:
        for path in self._folder.glob(f"{self._name}.{'[0-9a-f]' * 16}"):
            yield path, self._store.revision(path.suffix[1:])
