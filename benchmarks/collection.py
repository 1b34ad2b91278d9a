"""Times `tag`, `untag` and `search` on a small and a large folder, and scores the search on Holidays.

    python -m benchmarks.collection DATA prepare      makes the folders, once
    python -m benchmarks.collection DATA speed        or some of the parts that --help lists
    python -m benchmarks.collection DATA reader
    python -m benchmarks.collection DATA holidays

The large folder holds distinct files that repeat the evaluation photos, each with a digiKam sidecar. Its catalog is
filled from cached descriptors, since the models would take most of an hour over it; `first_run` times the models.
"""

import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from scripts.described import Described
from vedute.collection import Catalog, Criteria, examining, search_folder, tag_photos, untag_photos
from vedute.collection.examining import THUMBNAIL_SIDE, NewPhoto
from vedute.features.description import Description
from vedute.files import cache_folder
from vedute.gallery import Gallery
from vedute.gallery.adding import digest_of
from vedute.photos import read_photo, to_picture

SMALL = 60
WORDS = "gothic cathedral at night"


class Bench:
    def __init__(self, described: Described, home: Path, photos: int) -> None:
        self.described, self.home, self.photos = described, home, photos
        self.root = described.data / "landmarks"
        self.large, self.year, self.small = home / "large", home / "large/2005", home / "small"
        self.query = self.root / self.suite("sights")[0]["file"]
        models = home / "cache/models"
        if not models.is_symlink():  # A catalog of its own, and the user's models.
            (cache_folder() / "models").mkdir(parents=True, exist_ok=True)
            models.parent.mkdir(parents=True, exist_ok=True)
            models.symlink_to(cache_folder() / "models")
        os.environ["VEDUTE_CACHE"] = str(models.parent)

    def suite(self, *names: str) -> list[dict[str, str]]:
        return [record for record in self.described.table("queries") if record["suite"] in names]

    def prepare(self) -> None:
        """Two thirds of the photos show no landmark."""
        records = [*self.suite("famous", "wild", "none"), *self.described.table("background")]
        sidecar = (self.described.data / "formats/xmp-digikam-lightroom/20240128_185808.JPG.xmp").read_bytes()
        sidecar = re.sub(rb'exif:GPS\w+="[^"]*"', b"", sidecar)  # Its position would rule out nearly every landmark.
        with Catalog.open() as catalog, catalog.store.writing():
            for first, record in enumerate(records):
                content, photo = (self.root / record["file"]).read_bytes(), self._cached(record)
                for number in range(first, self.photos, len(records)):
                    path = self.large / f"{2005 + number // 2500}/event {number // 125}/IMG_{number:05}.jpg"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content + str(number).encode())
                    Path(f"{path}.xmp").write_bytes(sidecar)
                    catalog.insert(replace(photo, digest=digest_of(path)))
        command("prepared", "tag", self.large, "--write")

    def _cached(self, record: dict[str, str]) -> NewPhoto:
        path = self.root / record["file"]
        photo, row = read_photo(path), self.described.row(path)
        description = Description(self.described.vectors[row], self.described.codes(row))
        return NewPhoto(digest_of(path), description, photo.size, to_picture(photo.image, THUMBNAIL_SIDE))

    def speed(self) -> None:
        for part in (self.first_run, self.rerun, self.search, self.writing, self.gallery):
            part()

    def first_run(self) -> None:
        """The models included, on photos that are new to the catalog."""
        shutil.rmtree(self.small, ignore_errors=True)
        self.small.mkdir()
        for record in self.suite("famous")[: SMALL // 2] + self.suite("none")[: SMALL // 2]:
            source = self.root / record["file"]
            (self.small / source.name).write_bytes(source.read_bytes() + os.urandom(8))
        command("small: first tag --write", "tag", self.small, "--write", "--restore")
        command("small: second tag --write", "tag", self.small, "--write", runs=3)
        self._search("small", self.small)
        command("small: untag --write", "untag", self.small, "--write")

    def writing(self) -> None:
        """On one year of the large folder."""
        command("year: untag --write", "untag", self.year, "--write")
        command("year: tag --write", "tag", self.year, "--write")
        timed("year: untag_photos", lambda: list(untag_photos([self.year], write=True)))
        timed("year: scan and tag_photos", lambda: tag(self.year))

    def rerun(self) -> None:
        command("large: second tag --write", "tag", self.large, "--write", runs=3)
        command("large: tag --review", "tag", self.large, "--review", self.home / "review.html")
        timed("large: second scan and tag_photos", lambda: tag(self.large))

    def search(self) -> None:
        self._search("large", self.large)

    def gallery(self) -> None:
        """A gallery has just learned a landmark: every photo is judged again, from what the catalog holds."""
        shutil.rmtree(self.home / "gallery", ignore_errors=True)
        landmark = self.suite("wild")[0]["landmark"]
        references = [
            self.root / r["file"] for r in self.described.table("references-900") if r["landmark"] == landmark
        ]
        decoded = []
        examining.read_photo = lambda path, side: decoded.append(path) or read_photo(path, side)
        with Gallery.open(self.home / "gallery", create=True) as gallery, Catalog.open() as catalog:
            gallery.add(references, landmark)
            start = time.perf_counter()
            entries = catalog.scan(self.year, Criteria(gallery)).entries
        found = sum(seen.source == "gallery" for entry in entries for seen in entry.sightings)
        seconds = time.perf_counter() - start
        print(f"a new landmark in {len(entries):,} photos: {seconds:.2f} s, {found} found, {len(decoded)} decoded")

    def _search(self, size: str, folder: Path) -> None:
        command(f"{size}: search PHOTO", "search", self.query, "--in", folder, runs=3)
        command(f"{size}: search --text", "search", "--text", WORDS, "--in", folder, runs=3)
        with Catalog.open() as catalog:
            timed(f"{size}: search_folder(photo=)", lambda: search_folder(catalog, folder, photo=self.query), 3)
            timed(f"{size}: search_folder(text=)", lambda: search_folder(catalog, folder, text=WORDS), 3)

    def reader(self) -> None:
        """Against Pillow's usual way to an upright RGB image, on one thread."""
        formats = self.described.data / "formats"
        heic = (formats / "photoprism/iphone_15_pro.heic").read_bytes()
        scene = read_photo(heic, 4032).image
        files = {"HEIC": heic}
        for name, kind, options in (
            ("JPEG", "JPEG", {"quality": 92}),
            ("progressive JPEG", "JPEG", {"quality": 92, "progressive": True}),
            ("PNG", "PNG", {"compress_level": 1}),
        ):
            scene.save(buffer := io.BytesIO(), kind, **options)
            files[name] = buffer.getvalue()
        import pillow_heif

        pillow_heif.register_heif_opener()
        for name, content in files.items():
            timed(f"12 MP {name}: read_photo", lambda content=content: read_photo(content), 3)
            plain = lambda content=content: ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")  # noqa: E731
            timed(f"12 MP {name}: Pillow", plain, 3)

    def holidays(self) -> None:
        """The photos in a folder, catalogued from cached descriptors, and `search_folder` for each query."""
        folder, records = self.home / "holidays", self.described.table("holidays")
        folder.mkdir(exist_ok=True)
        scenes = defaultdict(set)
        for record in records:
            record["path"] = str(folder / Path(record["file"]).name)
            scenes[record["scene"]].add(record["path"])
            if not Path(record["path"]).exists():
                shutil.copyfile(self.root / record["file"], record["path"])
        precisions = []
        with Catalog.open(self.home / "holidays-catalog") as catalog:
            with catalog.store.writing():
                for record in records:
                    catalog.insert(self._cached(record))
            for query in (record for record in records if record["is_query"] == "1"):
                hits, _ = search_folder(catalog, folder, photo=query["path"], top=len(records))
                relevant = [hit.photo in scenes[query["scene"]] for hit in hits if hit.photo != query["path"]]
                precisions.append(average_precision(relevant))
        print(f"Holidays: mAP {np.mean(precisions):.4f} over {len(precisions)} queries in {len(records)} photos")


def tag(folder: Path) -> list[object]:
    with Catalog.open() as catalog:
        criteria = Criteria()
        return list(tag_photos(catalog, catalog.scan(folder, criteria), criteria, write=True))


def average_precision(relevant: list[bool]) -> float:
    """By the trapezoid rule of Holidays and Oxford: right photos at ranks 0 and 2 give 0.7917."""
    ranks = np.flatnonzero(relevant)
    return statistics.mean(((j / r if r else 1) + (j + 1) / (r + 1)) / 2 for j, r in enumerate(ranks.tolist()))


def timed(label: str, work: Callable[[], object], runs: int = 1) -> None:
    """Prints the median."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{label}: {statistics.median(seconds):.3f} s", flush=True)


def command(label: str, *arguments: object, runs: int = 1) -> None:
    """Times a cold process, and shows its last message."""
    line = [sys.executable, "-m", "vedute", *map(str, arguments)]
    said = []
    timed(label, lambda: said.append(subprocess.run(line, capture_output=True, text=True, check=True).stderr), runs)
    print(*(f"    {message}\n" for message in said[-1].splitlines() if message.startswith("Tags")), sep="", end="")


if __name__ == "__main__":
    parts = ("prepare", "speed", "first_run", "rerun", "search", "writing", "gallery", "reader", "holidays")
    parser = Described.parser(__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--home", type=Path, default=Path("build/collection"), help="where the folders are made")
    parser.add_argument("--photos", type=int, default=50_000, help="in the large folder")
    options = parser.parse_args()
    bench = Bench(Described(options.data, options.work), options.home.absolute(), options.photos)
    for part in options.parts:
        getattr(bench, part)()
