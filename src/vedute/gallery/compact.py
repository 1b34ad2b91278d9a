"""A new gallery with fewer references: for each landmark, those that best stand in for the rest.

Each takes in the vectors of those that it replaces, so that their views of the landmark can still be found.
"""

import heapq
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vedute.errors import StoreError, UsageError
from vedute.gallery import landmarks
from vedute.gallery.gallery import Gallery, Info
from vedute.gallery.store import Store
from vedute.gallery.vectors import photos_by_landmark, stored_vectors, table_kind, vectors_of
from vedute.photos import STORE_FILE

GROUP = 512  # references of one landmark that are compared with each other; more are taken a group at a time
_PHOTO_COLUMNS = {"photos": "id", "vectors": "photo", "details": "photo"}
_HISTORY = ("revisions", "removals")


def compact(gallery: Gallery, folder: str | os.PathLike[str], keep: float = 0.5) -> Info:
    """Write the share `keep` of the references, and at least one a landmark, to a new gallery."""
    target = Path(folder)
    if not 0 < keep <= 1:
        raise UsageError(f"the share to keep is above 0 and at most 1, not {keep}")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{target} is not an empty folder: compact to a new one")
    revision = gallery.store.latest()
    classes = list(photos_by_landmark(gallery).values())
    sizes = [len(photos) for photos in classes]
    counts = apportion(sizes, round(keep * sum(sizes)))
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".vedute-", dir=target) as draft:
        with suppress(LookupError), Gallery.open(draft, create=True, method=gallery.store.get("method")) as copy:
            clusters = [one for pair in zip(classes, counts, strict=True) for one in _clusters(gallery, *pair)]
            _copy(gallery, clusters, copy.store)
        if gallery.store.latest() != revision:
            raise StoreError("the gallery changed while it was compacted: try again")
        Path(draft, STORE_FILE).replace(target / STORE_FILE)
    with Gallery.open(target) as compacted:
        compacted.add([])  # builds the index
        return compacted.info()


def apportion(sizes: Sequence[int], total: int) -> list[int]:
    """Share `total` out in proportion to `sizes`, by Sainte-Laguë's rule. Each gets from 1 to its size."""
    counts = [1] * len(sizes)
    claims = [(-size / 3, at) for at, size in enumerate(sizes) if size > 1]
    heapq.heapify(claims)
    for _ in range(min(total, sum(sizes)) - len(sizes)):
        _, at = heapq.heappop(claims)
        counts[at] += 1
        if counts[at] < sizes[at]:
            heapq.heappush(claims, (-sizes[at] / (2 * counts[at] + 1), at))
    return counts


def representatives(similarities: np.ndarray, count: int) -> list[int]:
    """Greedy facility location on (n, n): take what most raises each one's similarity to its nearest taken one."""
    taken: list[int] = []
    covered = np.zeros(len(similarities), similarities.dtype)
    for _ in range(count):
        gains = np.maximum(similarities - covered, 0).sum(axis=1)
        gains[taken] = -1
        taken.append(int(gains.argmax()))
        covered = np.maximum(covered, similarities[taken[-1]])
    return taken


def _clusters(gallery: Gallery, photos: list[int], count: int) -> Iterator[list[int]]:
    """`count` lists: a reference to keep, and then the dropped ones that are most like it."""
    groups = np.array_split(photos, min(count, math.ceil(len(photos) / GROUP)))
    for group, share in zip(groups, apportion([len(group) for group in groups], count), strict=True):
        compared = group[: max(GROUP, share)]
        vectors = vectors_of(gallery, compared.tolist())
        table = table_kind(gallery).build(vectors)
        similarities = np.array([table.similarities(vector) for vector in vectors])
        taken = representatives(similarities, share)
        nearest = similarities[taken].argmax(axis=0)
        nearest[taken] = -1
        yield from ([int(compared[at]), *compared[nearest == place].tolist()] for place, at in enumerate(taken))


def _merged(gallery: Gallery, cluster: list[int]) -> bytes:
    """The centre of a cluster's stored vectors. The kept one counts twice, as it alone is there to be verified."""
    stored = stored_vectors(gallery, [cluster[0], *cluster])
    return table_kind(gallery).centre(stored).astype(stored[0].dtype).tobytes()


def _copy(source: Gallery, clusters: list[list[int]], store: Store) -> None:
    """Rows are copied, so nothing is described again. The copy starts a history of its own."""
    store.query("ATTACH ? AS source", [f"{(source.store.folder / STORE_FILE).as_uri()}?mode=ro"])
    store.query("CREATE TEMP TABLE kept (id INTEGER PRIMARY KEY, vector BLOB)")
    for cluster in clusters:
        store.query("INSERT INTO kept VALUES (?, ?)", [cluster[0], _merged(source, cluster) if cluster[1:] else None])
    tables = store.query("SELECT name FROM main.sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    with store.writing():
        for (table,) in tables:
            if table not in _HISTORY:
                where = f"WHERE {_PHOTO_COLUMNS[table]} IN (SELECT id FROM kept)" if table in _PHOTO_COLUMNS else ""
                store.query(f"INSERT OR REPLACE INTO main.{table} SELECT * FROM source.{table} {where}")
        store.query("UPDATE main.vectors SET vector = k.vector FROM kept k WHERE id = photo AND k.vector IS NOT NULL")
        landmarks.drop_empty(store, [row for (row,) in store.query("SELECT id FROM main.landmarks")])
