"""A segment divided into cells: 4-bit codes vote, and the stored vectors re-rank."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from vedute.errors import StoreError
from vedute.index.asking import Found, stacked
from vedute.index.file import MappedFile
from vedute.index.layout import LANES, MOST_SORTED, raw, whole
from vedute.index.vectors import KEPT_TYPES

USUAL_K = 10
WORKSPACE = 1 << 23  # visits and candidates held at once, at about 24 bytes each


@dataclass(frozen=True)
class Budget:
    """How much of a segment one query looks at."""

    anchor: int  # it visits this many nearest cells,
    reach: float  # and those up to this share farther than the last of them,
    most: int  # but no more than this many;
    keep: int  # then it re-ranks this many vectors.


def spare_factor(k: int) -> float:
    """How the candidates needed beyond k grow with k."""
    return float(max(1.0, k / USUAL_K) ** 0.8)


@dataclass(frozen=True, eq=False)
class Divided:
    metric: str
    mean: np.ndarray  # (d padded to whole lanes,)
    strips: np.ndarray  # the projection, as `Projection.strips` gives it
    centres: np.ndarray  # 7-bit blocks
    blocks: np.ndarray  # 4-bit blocks; each cell starts a new one
    sizes: np.ndarray  # (cells,) rows in each
    vectors: np.ndarray  # (n, d), in order of cell
    ids: np.ndarray  # (n,)
    removed: np.ndarray  # (n,) bool, or empty if none are
    needs: np.ndarray  # the anchor, reach and spare candidates of effort 1, as calibrated
    source: MappedFile | None = None

    @classmethod
    def from_arrays(cls, metric: str, arrays: dict[str, np.ndarray], source: MappedFile) -> "Divided":
        # What steers the kernels is copied, so that not even a file rewritten in place can misdirect them.
        small = {name: source.verify(arrays[name]).copy() for name in ("sizes", "removed", "needs")}
        small |= {name: source.verify(arrays[name]) for name in ("mean", "strips", "centres")}
        small["ids"] = source.verify(arrays["ids"]).astype(np.int64)
        segment = cls(metric, blocks=arrays["blocks"], vectors=arrays["vectors"], source=source, **small)
        segment._check_shapes()
        return segment

    def _check_shapes(self) -> None:
        (count, width), steps = self.vectors.shape, self.blocks.shape[1] - 2
        padded, sizes = whole(width, LANES), self.sizes.astype(np.int64)
        expected = {
            "mean": ((padded,), np.float32),
            "strips": ((-(-steps // 2) if len(self.strips) else 0, padded, LANES), np.float16),
            "centres": ((whole(len(sizes), 2 * LANES) // LANES, 2 * steps + 2, LANES), np.int32),
            "blocks": (((-(-sizes // LANES)).sum(), steps + 2, LANES), np.int32),
            "sizes": ((len(sizes),), np.int32),
            "ids": ((count,), np.int64),
            "removed": ((count if len(self.removed) else 0,), np.bool_),
            "needs": ((3,), np.float32),
        }
        if (
            any((getattr(self, name).shape, getattr(self, name).dtype) != form for name, form in expected.items())
            or self.vectors.dtype not in KEPT_TYPES
            or not (0 < 8 * steps <= padded if len(self.strips) else 8 * steps == padded)
            or not (sizes.min() > 0 and sizes.sum() == count < 2**31)
            or not (np.isfinite(self.needs).all() and self.needs.min() >= 0 and len(self) > 0)
        ):
            raise ValueError("shapes")

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return len(self.ids) - int(np.count_nonzero(self.removed))

    def arrays(self) -> dict[str, np.ndarray]:
        names = ("sizes", "needs", "mean", "strips", "centres", "ids", "removed", "blocks", "vectors")
        if self.source:
            self.source.verify(self.blocks)
            self.source.verify(self.vectors)
        narrow = self.ids.astype(np.int32)
        return {name: getattr(self, name) for name in names} | ({"ids": narrow} if (narrow == self.ids).all() else {})

    def live(self) -> np.ndarray:
        return ~self.removed if len(self.removed) else np.ones(len(self.ids), bool)

    def without(self, rows: np.ndarray) -> "Divided":
        return replace(self, removed=rows | ~self.live())

    @cached_property
    def _starts(self) -> np.ndarray:
        """(cells + 1, 2): the first row and the first block of each cell."""
        return np.pad(np.column_stack([self.sizes, -(-self.sizes // LANES)]), ((1, 0), (0, 0))).cumsum(0, np.int32)

    @cached_property
    def _idle(self) -> np.ndarray:
        """Infinity for cells that removal has nearly emptied, which must not count as a query's nearest, else 0."""
        idle = np.zeros(len(self.centres) * LANES if len(self.removed) else 0, np.float32)
        if len(self.removed):
            gone = np.add.reduceat(self.removed, self._starts[:-1, 0], dtype=np.int32)
            idle[: len(gone)][gone > 0.75 * self.sizes] = np.inf
        return idle

    @cached_property
    def _kernel(self) -> "partial[tuple[bool, bool]]":
        """The search, bound to this segment. Read-only, whether built or mapped, so that it is compiled once."""
        from vedute.index.scan import search

        arrays = [self.mean, raw(self.strips), self.centres, self._idle, self.blocks, self._starts, self.removed]
        arrays = [array.view() for array in (*arrays, raw(self.vectors), self.ids)]
        for array in arrays:
            array.flags.writeable = False
        file = self.source
        pages = (
            (file.pages, file.offset(self.blocks), file.offset(self.vectors)) if file else (np.empty(0, np.uint8), 0, 0)
        )
        return partial(search, self.metric == "cosine", *arrays, self.vectors.itemsize, *pages)

    @cached_property
    def _recent(self) -> dict[tuple[int, float], Budget]:
        return {}

    def most(self, anchor: int, k: int) -> int:
        cells = len(self.sizes)
        return min(cells, 24 * anchor + 8 + int(np.count_nonzero(self._idle)) + 4 * k * cells // len(self))

    def budget(self, k: int, effort: float) -> Budget:
        anchor, reach, spare = self.needs.tolist()
        anchor *= effort * max(1.0, k / USUAL_K) ** 0.4 * len(self.ids) / len(self)
        anchor = min(max(anchor, k * len(self.sizes) / len(self)), len(self.sizes))
        keep = k + round(min(spare * effort * spare_factor(k), len(self) - k))
        # The reach makes up for the rounding of the anchor, so that recall rises smoothly with effort.
        whole_anchor = math.ceil(anchor)
        return Budget(whole_anchor, reach * (anchor / whole_anchor) ** 0.5, self.most(whole_anchor, k), keep)

    def search(self, queries: np.ndarray, k: int, effort: float) -> Found:
        """Distances and ids, each (len(queries), k), for k of at most len(self)."""
        if (budget := self._recent.get((k, effort))) is None:
            if len(self._recent) > 64:
                self._recent.clear()
            budget = self._recent[k, effort] = self.budget(k, effort)
        return self.search_within(queries, k, budget)

    def search_within(self, queries: np.ndarray, k: int, budget: Budget) -> Found:
        step = max(1, WORKSPACE // (budget.most + budget.keep + 32))
        if len(queries) > step:
            return stacked(
                self.search_within(queries[at : at + step], k, budget) for at in range(0, len(queries), step)
            )
        found, ids = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        if self.source:
            self.source.check_length()
        limits = budget.anchor, budget.reach, budget.most, budget.keep
        complete, fresh = self._kernel(queries, *limits, found, ids)
        if fresh and self.source:
            self.source.verify_touched()
        if not complete:
            if budget.anchor > len(self.sizes):
                raise StoreError("the index holds values that no build writes: build it again")
            wider = replace(budget, anchor=4 * budget.anchor, most=min(4 * budget.most, len(self.sizes)))
            short = np.isnan(found[:, 0])
            found[short], ids[short] = self.search_within(queries[short], k, wider)
        if k > MOST_SORTED:
            order = np.argsort(found, axis=1, kind="stable")
            return np.take_along_axis(found, order, 1), np.take_along_axis(ids, order, 1)
        return found, ids
