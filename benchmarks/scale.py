"""Galleries of 1,000 to 1M references: the real 900 landmarks, filled up with synthetic descriptors.

    python -m benchmarks.scale DATA build index time accuracy plot

Each step keeps what it makes in --galleries, 5 GB in all, and may be run on its own. Needs Linux.
"""

import json
import multiprocessing
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.scale_synthetic import Spread, grow, likeness, stored
from scripts.described import Described
from vedute import Gallery, Recognizer
from vedute.features import neural
from vedute.gallery import landmarks
from vedute.index.bag import EXACT_UP_TO
from vedute.parallel import one_blas_thread
from vedute.photos import read_photo
from vedute.recognition import Look

SIZES = (1_000, 10_000, 100_000, 1_000_000)
ADDED, NEW_NAME = 10, "Timed landmark"
Figures = dict[str, float]


@dataclass(frozen=True)
class Bench:
    described: Described
    folder: Path

    def gallery(self, size: int | str) -> Path:
        return self.folder / str(size)

    def queries(self) -> list[dict[str, str]]:
        return [record for record in self.described.table("queries") if record["suite"] == "paper"]

    def photos(self) -> list[Path]:
        return [self.described.data / "landmarks" / record["file"] for record in self.queries()]

    def looks(self) -> list[Look]:
        """The queries, already described."""
        with np.load(self.folder / "queries.npz") as known:
            rows = zip(self.photos(), *(known[name] for name in ("sizes", "semantic", "visual", "codes")), strict=True)
        return [Look(partial(_image, photo), tuple(size.tolist()), None, *known) for photo, size, *known in rows]


def _image(photo: Path):
    return read_photo(photo).image


def build(bench: Bench, size: int) -> Figures:
    """Below the real gallery's size, its first photos, which hold all of the queries' landmarks."""
    if not (bench.folder / "queries.npz").exists():
        _prepare(bench)
    before = max((smaller for smaller in SIZES[1:] if smaller < size), default="real")
    shutil.rmtree(bench.gallery(size), ignore_errors=True)
    shutil.copytree(bench.gallery(before), bench.gallery(size), ignore=shutil.ignore_patterns("derived", "trash"))
    with Gallery.open(bench.gallery("real")) as real, Gallery.open(bench.gallery(size)) as gallery:
        raw, labels = stored(real)
        if size > len(raw):
            last = gallery.store.latest().last_photo
            grow(gallery, Spread(raw, labels), size)
            figures = likeness(*stored(gallery, last, len(raw)), raw)
        else:
            with gallery.store.writing():
                gallery.store.delete(range(size + 1, len(raw) + 1))
                landmarks.drop_empty(gallery.store, range(len(raw)))
            gallery.store.query("VACUUM")
            figures = {}
        print("real:", likeness(raw, labels))
        return {"landmarks": gallery.info().landmarks} | {f"synthetic, {key}": value for key, value in figures.items()}


def _prepare(bench: Bench) -> None:
    with Gallery.open(bench.gallery("real"), create=True) as real:
        if not real.info().photos:
            real.add(bench.described.data / "landmarks/references-900.csv")
    described, rows = bench.described, bench.described.rows(bench.queries())
    codes = [described.codes(row) for row in rows]
    sizes = [read_photo(photo).size for photo in bench.photos()]
    vectors = {"semantic": described.semantic[rows], "visual": described.visual[rows]}
    np.savez(bench.folder / "queries.npz", sizes=sizes, codes=codes, **vectors)


def index(bench: Bench, size: int) -> Figures:
    shutil.rmtree(bench.gallery(size) / "derived", ignore_errors=True)
    with Gallery.open(bench.gallery(size)) as gallery:
        start = time.process_time()
        gallery.method.index.update()
        cost = {"index, CPU s": time.process_time() - start, "index, peak MB": _peak_memory()}
        Recognizer(gallery, atlas=False).judge(bench.looks()[0])  # Compiles what a search needs.
        return cost | {"disk MB": gallery.info().bytes / 1e6}


def timings(bench: Bench, size: int) -> Figures:
    """In a new process, with the files in the system's cache."""
    folder, looks, photos = bench.gallery(size), bench.looks(), bench.photos()[:ADDED]
    start = time.perf_counter()
    with Gallery.open(folder) as gallery, one_blas_thread:
        recognizer = Recognizer(gallery, atlas=False)
        recognizer.judge(looks[0])
        figures = {"open and first answer, s": time.perf_counter() - start}
        each = 1000 * np.array([_seconds(recognizer.judge, look) for look in looks])
        figures |= {"judge, mean ms": each.mean(), "judge, 99% ms": np.percentile(each, 99)}
        recognizer.recognize(photos[0]), neural.NeuralDescriber().describe(_image(photos[0]))  # Loads the models.
        figures["library add, s"] = _seconds(gallery.add, photos, NEW_NAME)
        figures["library remove, s"] = _seconds(gallery.remove, landmark=NEW_NAME)
        figures["library info, s"] = _seconds(gallery.info)
    figures["peak MB"] = _peak_memory()
    commands = {"add": [folder, *photos, "--landmark", NEW_NAME], "remove": [folder, "--landmark", NEW_NAME]}
    commands |= {"info": [folder], "recognize": [photos[0], "--gallery", folder]}
    rounds = [[_seconds(_vedute, name, *rest) for name, rest in commands.items()] for _ in range(3)]
    return figures | dict(zip((f"vedute {name}, s" for name in commands), np.median(rounds, axis=0), strict=True))


def transfers(bench: Bench) -> Figures:
    """Adding and exporting whole galleries, of real photos only."""
    tables, figures = bench.described.data / "landmarks", {}
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        small, out = Path(scratch, "small"), Path(scratch, "out")
        figures["vedute add, 10 into a new gallery"] = _seconds(
            _vedute, "add", small, *bench.photos()[:ADDED], "--landmark", NEW_NAME
        )
        figures["vedute add, 641"] = _seconds(_vedute, "add", Path(scratch, "new"), tables / "references-45.csv")
        figures["vedute add, the 641 again"] = _seconds(
            _vedute, "add", Path(scratch, "new"), tables / "references-45.csv"
        )
        for folder in (small, bench.gallery("real")):
            with Gallery.open(folder) as gallery:
                count = gallery.info().photos
                figures[f"library export, {count}"] = _seconds(gallery.export, out / f"library-{count}")
            figures[f"vedute export, {count}"] = _seconds(_vedute, "export", folder, out / f"command-{count}")
    return figures


def accuracy(bench: Bench, size: int) -> Figures:
    """Top-1 on the suite `paper`, through the index and with brute force in its place. A small index is exact."""
    if size <= EXACT_UP_TO:
        return {}
    looks, truths = bench.looks(), [record["landmark"] for record in bench.queries()]
    vectors = np.array([neural.whitening().apply(look.vector) for look in looks])
    with Gallery.open(bench.gallery(size)) as gallery:
        cosines = _cosines(gallery, vectors)

        def top_1() -> float:
            results = map(Recognizer(gallery, atlas=False).judge, looks)
            return np.mean([result.candidates[0].name == truth for result, truth in zip(results, truths, strict=True)])

        def exactly(vector: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
            row = (vectors @ vector).argmax()
            assert np.allclose(vectors[row], vector, atol=1e-4), "brute force was not asked this"
            ids = np.argpartition(cosines[row], -k)[-k:]
            ids = ids[np.argsort(-cosines[row, ids])]
            return cosines[row, ids], ids

        ids = np.array([exactly(vector, 10)[1] for vector in vectors])
        found = [gallery.method.index.search(vector, 50)[1][:10] for vector in vectors]
        figures = {"top-1": top_1(), "10-recall@10": np.mean(list(map(np.isin, ids, found)))}
        figures["synthetic among the 10 nearest"] = np.mean([not gallery.picture(id) for id in ids.flat])
        gallery.method.index.search = exactly
        return figures | {"top-1, exact": top_1()}


def _cosines(gallery: Gallery, vectors: np.ndarray) -> np.ndarray:
    """(queries, ids), with no index: 3.6 GB at 1M."""
    cosines = np.full((len(vectors), gallery.store.latest().last_photo + 1), -1, np.float32)
    for ids, chunk in gallery.store.vectors():
        cosines[:, ids] = vectors @ neural.whitening().apply(neural.raw_vectors(chunk)).T
    return cosines


def plot(results: dict[str, Figures], path: Path) -> None:
    from matplotlib.figure import Figure

    commands = {"add": "add 10 photos", "recognize": "recognize 1 photo", "remove": "remove", "info": "info"}
    panels = {
        "Search, verify and decide (ms a photo)": {"judge, 99% ms": "99th percentile", "judge, mean ms": "mean"},
        "Commands, from a new process (s)": {f"vedute {name}, s": label for name, label in commands.items()},
        "Peak memory (MB)": {"peak MB": "recognising and adding", "index, peak MB": "building the index"},
    }
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for key, label in lines.items():
            axes.semilogx(SIZES, [results[str(size)][key] for size in SIZES], "o-", label=label)
        axes.set_title(title, fontsize=11)
        axes.set(xlabel="references", ylim=(0, 1.45 * axes.get_ylim()[1]))
        axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.legend(frameon=False, loc="upper left", ncols=len(lines) // 2, fontsize=9)
    figure.savefig(path, dpi=90)


def _seconds(function: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def _vedute(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "vedute", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def _peak_memory() -> float:
    """MB, the mapped pages of the index included."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def main() -> None:
    steps = {"build": build, "index": index, "time": timings, "accuracy": accuracy}
    parser = Described.parser(__doc__)
    parser.add_argument("steps", nargs="+", choices=[*steps, "transfers", "plot"])
    parser.add_argument("--galleries", type=Path, default=Path("build/scale"))
    parser.add_argument("--sizes", type=int, nargs="+", choices=SIZES, default=SIZES)
    arguments = parser.parse_args()
    bench, file = (
        Bench(Described(arguments.data, arguments.work), arguments.galleries),
        arguments.galleries / "results.json",
    )
    results = json.loads(file.read_text()) if file.exists() else {}
    for step in arguments.steps:
        if step == "transfers":
            print(json.dumps(transfers(bench), indent=1))
        elif step == "plot":
            plot(results, Path("docs/images/scale.png"))
        for size in arguments.sizes if step in steps else ():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                figures = fresh.submit(steps[step], bench, size).result()
            print(f"{size:,}:", "; ".join(f"{key} {value:.4g}" for key, value in figures.items()), flush=True)
            results.setdefault(str(size), {}).update(figures)
            file.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
