"""python -m benchmarks.index DATA: Vedute's index against its peers, as Markdown tables and plots."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.index import baselines, poster, report
from benchmarks.index.datasets import VectorSet, loaded
from benchmarks.index.measure import apart, measure
from benchmarks.index.peers import PEERS, VEDUTE, VEDUTE_AVX2, VEDUTE_DIVIDED
from benchmarks.index.upkeep import upkeep
from scripts.described import Described
from vedute.files import cache_folder
from vedute.index.bag import EXACT_UP_TO

PARTS = ["peers", "upkeep", "poster", "holidays"]


def against_peers(load: Callable[[], VectorSet], options: argparse.Namespace) -> report.Results:
    ours = [VEDUTE, VEDUTE_DIVIDED if len(load().base) <= EXACT_UP_TO else VEDUTE_AVX2]
    arguments = load, options.cache, not options.prepare
    entries = [entry for entry in [*ours, *PEERS] if entry.name not in options.without]
    return {entry.name: apart(entry.environment, measure, entry, *arguments) for entry in entries}


def against_poster(load: Callable[[], VectorSet], options: argparse.Namespace) -> list[poster.Row]:
    adaptive, *other_forms = baselines.forms()
    tuned = [VEDUTE, adaptive, *baselines.FLANN_TREES]
    return [
        row
        for entry in [*tuned, *other_forms, baselines.PP_INDEX, baselines.LOPQ]
        if entry.name not in options.without
        for row in apart({}, poster.table_3, entry, load, options.cache, entry in tuned, not options.prepare)
    ]


def main() -> None:
    parser = Described.parser(__doc__)
    parser.add_argument("--sets", nargs="*", default=["sift", "dinov2"], help="also .fvecs, .bvecs and .hdf5 files")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000_000, 100_000, 10_000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cache", type=Path, default=cache_folder() / "benchmark", help="about 25 GB at the defaults")
    parser.add_argument("--without", nargs="+", default=[], metavar="NAME", help="contenders to leave out")
    parser.add_argument("--plots", type=Path, help="a folder for index-SET.png")
    parser.add_argument("--prepare", action="store_true", help="fill the cache, and time no search")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    described = Described(options.data, options.work)

    for name in options.sets:
        count = len(loaded(name, max(options.sizes), described, options.cache).base)
        sizes = sorted({min(size, count) for size in options.sizes}, reverse=True)
        loads = [partial(loaded, name, size, described, options.cache) for size in sizes]
        for load in loads if "peers" in options.parts else ():
            vectors, results = load(), against_peers(load, options)
            if not options.prepare:
                print(report.peers(vectors, results), flush=True)
                if options.plots and load is loads[0]:
                    report.plot(vectors, results, options.plots / f"index-{vectors.name}.png")
        if "upkeep" in options.parts and not options.prepare:
            VEDUTE.built(loads[0](), options.cache)
            print(report.upkeep(loads[0](), apart({}, upkeep, loads[0], options.cache)), flush=True)
        if "poster" in options.parts and (rows := against_poster(loads[0], options)):
            print(report.table_3(loads[0](), rows), flush=True)
    if "holidays" in options.parts:
        entries = [VEDUTE, VEDUTE_DIVIDED, *baselines.forms(tables=100, shortlist=250), *baselines.FLANN_TREES]
        entries += [baselines.PP_INDEX, baselines.LOPQ]
        print(report.table_2([apart({}, poster.table_2, entry, described, options.cache) for entry in entries]))


if __name__ == "__main__":
    main()
