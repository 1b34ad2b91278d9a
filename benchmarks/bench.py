"""What the accuracy benchmarks share: galleries and queries made from the described photos, and Markdown tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from unittest.mock import patch

from benchmarks.markdown import table
from scripts import fit_names
from scripts.described import Described
from vedute import Gallery, Label
from vedute.atlas import load_atlas
from vedute.evaluation import Evaluator, Outcome, Query, read_queries
from vedute.features.description import Description
from vedute.gallery import landmarks
from vedute.gallery.adding import digest_of
from vedute.recognition import Look, by_name

GALLERY_SUITES = ("paper", "wild", "sights", "street")


class Bench(Described):
    def gallery(self, name: str, records: Sequence[Mapping[str, str]]) -> Gallery:
        """As `add` would make it, but from the kept descriptors, and without pictures."""
        gallery = Gallery.open(self.work / "galleries" / name, create=True)
        if not gallery.info().photos:
            with gallery.store.writing():
                rows = set()
                for record, row in zip(records, self.rows(records), strict=True):
                    label = Label(record["landmark"], record["city"] or None, record["country"] or None)
                    rows.add(landmark := landmarks.enter(gallery.store, label))
                    photo, description = self.photos[row], Description(self.vectors[row], self.codes(row))
                    gallery.store.insert(digest_of(photo), record["file"], description, None, None, landmark)
                for landmark in rows:
                    landmarks.join_atlas(gallery.store, landmark, [])
        return gallery

    def queries(self, *suites: str) -> list[Query]:
        return [query for query in self._queries if query.suite in suites]

    def ask(self, queries: Iterable[Query], gallery: Gallery | None, **options: Any) -> list[Outcome]:
        """`look` may supply each query's Look. The atlas's calibration is fitted on `famous`, the references and the
        background, so each query gets the weights that never saw its landmark."""
        look: Callable[[Query], Look] = options.pop("look", lambda query: self.look(query.photo))
        evaluator, outcomes, queries = Evaluator(gallery, **{"top": 10, **options}), [], list(queries)
        for fold in self.held_out():
            outcomes += evaluator.ask_many((query for query in queries if self.fold(query) == fold), look)
        return outcomes

    def held_out(self) -> Iterator[int]:
        """Each fold in turn, while the atlas's calibration is that of the others."""
        names = by_name.Names(load_atlas())
        for fold, network in enumerate(self._networks):
            with patch.object(by_name, "_fitted", lambda fitted=(names, network): fitted):
                yield fold

    def fold(self, query: Query) -> int:
        if not query.labels:
            return fit_names.fold_of(f"photos/{query.photo.name}")
        row = self._in_atlas(query)
        return fit_names.fold_of(row.id if row else query.labels[0].name)

    @cached_property
    def _networks(self) -> list[Any]:
        return fit_names.out_of_fold(fit_names.episodes(self))[0]

    @cached_property
    def _queries(self) -> list[Query]:
        queries = read_queries(self.data / "landmarks/queries.csv")
        # The atlas words a few of these labels differently.
        rows = [self._in_atlas(query) if query.suite == "famous" else None for query in queries]
        return [replace(query, ids=(row.id,)) if row else query for query, row in zip(queries, rows, strict=True)]

    def _in_atlas(self, query: Query) -> Any:
        label = query.labels[0]
        return fit_names.in_atlas({"landmark": label.name, "city": label.city, "country": label.country})


def print_table(title: str, rows: Mapping[str, Mapping[str, float | None]]) -> None:
    lines = ([name, *map(_cell, row.values())] for name, row in rows.items())
    print(table(title, ["", *next(iter(rows.values()))], lines), flush=True)


def _cell(value: float | None) -> str:
    if value is None or value != value:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
