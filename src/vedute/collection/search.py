"""The photos in a folder or a gallery that are most like a given one, or that best fit some words."""

import os
from dataclasses import dataclass

from vedute.atlas import Landmark
from vedute.collection.catalog import Catalog, Errors, Progress
from vedute.collection.ranking import SHORTLIST, Query, rank, rerank
from vedute.errors import UsageError
from vedute.features import neural
from vedute.gallery import Gallery
from vedute.gallery.neural import NeuralMethod
from vedute.photos import Source, read_photo


@dataclass(frozen=True)
class Hit:
    """`photo` is a path; in a gallery, the one that the reference was added by. Scores compare within one search."""

    id: int
    photo: str
    score: float
    landmark: Landmark | None = None


def search_folder(
    catalog: Catalog,
    folder: str | os.PathLike[str],
    *,
    photo: Source | None = None,
    text: str | None = None,
    top: int = 10,
    progress: Progress = lambda *_: None,
) -> tuple[list[Hit], Errors]:
    """The best hits, and the files that could not be read. New photos are catalogued first."""
    _check(photo, text, top)
    query = _query(photo, text)
    contents = catalog.contents(folder, progress)
    scores = dict(rank(catalog.store, query, top, contents.ids.values()))
    hits = [Hit(id, path, round(scores[id], 4)) for path, id in contents.ids.items() if id in scores]
    return sorted(hits, key=lambda hit: -scores[hit.id])[:top], contents.errors


def search_gallery(
    gallery: Gallery, *, photo: Source | None = None, text: str | None = None, top: int = 10
) -> list[Hit]:
    """The best references. May be called from many threads."""
    _check(photo, text, top)
    if not isinstance(gallery.method, NeuralMethod):
        scores = _by_local_features(gallery, photo, top)
    elif (query := _query(photo, text)).is_photo:
        views = neural.whitening().apply(query.vectors)
        near = [gallery.method.index.search(view, max(top, SHORTLIST)) for view in views]
        pairs = sorted((-float(cosine), int(id)) for found in near for cosine, id in zip(*found, strict=True))
        shortlist = list(dict.fromkeys(id for _, id in pairs))[: max(top, SHORTLIST)]
        scores = rerank(gallery.store, query, shortlist, gallery.method.codes)[:top]
    else:
        scores = rank(gallery.store, query, top)
    known = gallery.references(id for id, _ in scores)
    return [Hit(id, known[id].origin, round(score, 4), known[id].landmark) for id, score in scores if id in known]


def _check(photo: Source | None, text: str | None, top: int) -> None:
    if (photo is None) == (text is None) or (text is not None and not text.strip()):
        raise UsageError("search needs either a photo or some words")
    if top < 1:
        raise UsageError(f"top must be at least 1, not {top}")


def _query(photo: Source | None, text: str | None) -> Query:
    if photo is None:
        # Words from a command line may hold bytes that are not UTF-8.
        return Query.of_words((text or "").encode(errors="replace").decode())
    return Query.of_photo(read_photo(photo).image)


def _by_local_features(gallery: Gallery, photo: Source | None, top: int) -> list[tuple[int, float]]:
    from vedute.features.classic import features_of
    from vedute.features.sift import SIDE
    from vedute.gallery.classic import ClassicMethod

    method = gallery.method
    assert isinstance(method, ClassicMethod)
    if photo is None:
        raise UsageError(f"words can search only a neural gallery, and this one uses {method.name}: search its export")
    features, learned = features_of(method.name, read_photo(photo, SIDE).image), method.learned()
    similarities, ids = learned.index.search(learned.describer.vector(features, query=True), top)
    return list(zip(ids.tolist(), similarities.tolist(), strict=True))
