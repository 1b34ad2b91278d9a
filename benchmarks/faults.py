"""Kills `add`, `remove` and index builds at seeded moments, fills the disk under them, and checks what is left.

    python -m benchmarks.faults [--kills 100] [--full-disks 30]

The photos are crops of the two samples. Each is described once, by the real models, before any process is forked, and
a batch is 4 photos, so that the victims spend their time in storage. Needs `fork`.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image

from vedute import Gallery, StoreError
from vedute.features import neural
from vedute.features.description import Description
from vedute.files import DRAFTS
from vedute.gallery import adding
from vedute.samples import sample_photos

PHOTOS, LANDMARKS = 24, 4
REMOVED = "Landmark 1"
REFUSED = 3  # the exit code of a victim that got a StoreError
Tell = Callable[[int], object]


def crops(folder: Path, count: int, landmarks: int) -> list[Path]:
    """Distinct small photos, in one sub-folder for each landmark, in the order in which they are added."""
    rng, paths = random.Random(0), []
    for number in range(count):
        left, top = rng.randrange(400), rng.randrange(250)
        paths.append(folder / f"Landmark {number % landmarks}" / f"{number:03}.jpg")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        with Image.open(sample_photos()[number % 2]) as sample:
            sample.crop((left, top, left + 240, top + 160)).reduce(2).save(paths[-1])
    return sorted(paths)


def content(gallery: Gallery) -> list[tuple[object, ...]]:
    """All that a gallery holds, without the ids and revisions that record how it got there."""
    assert gallery.store.query("PRAGMA integrity_check") == [("ok",)]
    assert not gallery.store.query("SELECT 1 FROM landmarks WHERE id NOT IN (SELECT landmark FROM photos)")
    return gallery.store.query(
        """SELECT digest, origin, slug, name, vector, local, picture FROM photos p
        LEFT JOIN landmarks l ON l.id = landmark LEFT JOIN vectors v ON v.photo = p.id
        LEFT JOIN details d ON d.photo = p.id ORDER BY origin"""
    )


def check_search(gallery: Gallery) -> None:
    """Each photo finds itself first, and then every other that the gallery has."""
    stored = [pair for chunk in gallery.store.vectors() for pair in zip(*chunk, strict=True)]
    for id, vector in stored:
        _, found = gallery.method.index.search(neural.whitening().apply(neural.raw_vectors([vector])), PHOTOS)
        assert found[0] == id and sorted(found) == [id for id, _ in stored]


@dataclass(frozen=True)
class Scene:
    """The photos, an unbroken gallery of them, and the folder of the gallery that suffers."""

    photos: Path
    whole: Path
    victim: Path

    def prepare(self, job: str) -> None:
        shutil.rmtree(self.victim, ignore_errors=True)
        if job != "add":
            shutil.copytree(self.whole, self.victim, ignore=shutil.ignore_patterns("derived" * (job == "index")))

    def run(self, job: str, tell: Tell) -> None:
        with Gallery.open(self.victim, create=job == "add") as gallery:
            if job == "add":
                gallery.add(self.photos, progress=lambda report: tell(report.done))
            elif job == "remove":
                tell(gallery.remove(landmark=REMOVED).photos)
            else:
                gallery.method.index.update()

    def check(self, job: str, reported: int) -> None:
        with Gallery.open(self.whole) as gallery:
            whole = content(gallery)
        rest = [row for row in whole if row[3] != REMOVED]
        try:
            with Gallery.open(self.victim) as gallery:
                left = content(gallery)
                check_search(gallery)
        except StoreError as error:  # Stopped before the gallery was made.
            assert job == "add" and not reported and ("there is no" in str(error) or not any(self.victim.iterdir()))
            left = []
        if job == "add":
            assert left == whole[: len(left)] and len(left) >= reported
        else:
            assert left in {"index": [whole], "remove": [rest] if reported else [whole, rest]}[job]
        if left != rest:
            self.run(job, lambda _: None)
        with Gallery.open(self.victim) as gallery:
            assert content(gallery) == (rest if job == "remove" else whole)
            check_search(gallery)
            if job == "remove":  # The trash gives back every picture, under its name.
                assert not gallery.add(self.victim / "trash").errors
                assert [(*row[:4], row[6]) for row in content(gallery)] == [(*row[:4], row[6]) for row in whole]
        assert not list(self.victim.glob(f"derived/{DRAFTS}"))


def forked(work: Callable[[Tell], None], kill_after: float | None, most_bytes: int | None) -> tuple[int, int, float]:
    """Run `work` in a child. Returns its exit code, the last count that it told, and the seconds that it ran."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            if most_bytes is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
            os.write(writing, b"\0")
            work(lambda count: os.write(writing, bytes([count])))
        except StoreError:
            os._exit(REFUSED)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        told, start = pipe.read(1), time.perf_counter()
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return code, (told + pipe.readall())[-1], time.perf_counter() - start


def remembered(describe: Callable[..., Description]) -> Callable[..., Description]:
    """A describer's method that runs the models once for each image."""
    known = {}

    def once(describer: neural.NeuralDescriber, image: Image.Image) -> Description:
        if (key := image.tobytes()) not in known:
            known[key] = describe(describer, image)
        return known[key]

    return once


def trials(scene: Scene, kills: int, full_disks: int) -> Counter[str]:
    rng, tally, jobs = random.Random(0), Counter[str](), ("add", "remove", "add", "index")
    seconds = {}
    for job in jobs:
        scene.prepare(job)
        seconds[job] = forked(partial(scene.run, job), None, None)[2]
    while tally["kills"] < kills:
        scene.prepare(job := jobs[tally["kills"] % len(jobs)])
        code, reported, _ = forked(partial(scene.run, job), rng.uniform(0, seconds[job]), None)
        assert code in (0, -signal.SIGKILL), code
        if code:
            tally.update(["kills", f"  in {job}"])
            tally["  that left a journal"] += any(scene.victim.glob("*-journal"))
            tally["  that left a half-written file"] += any(scene.victim.rglob(".vedute-*"))
        else:  # It finished first, and does not count.
            seconds[job] *= 0.9
        scene.check(job, reported)
    largest = {"add": "vedute.sqlite", "remove": "vedute.sqlite", "index": "derived/neural-*"}
    for number in range(full_disks):
        scene.prepare(job := jobs[number % len(jobs)])
        room = int(next(scene.whole.glob(largest[job])).stat().st_size * rng.random() ** 2)
        code, reported, _ = forked(partial(scene.run, job), None, room)
        assert code == 0 if job == "index" else code in (0, REFUSED), code  # An index can do without its file.
        tally.update(["full disks", "  refused with an error" if code else "  finished all the same"])
        scene.check(job, reported)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--full-disks", type=int, default=30)
    arguments = parser.parse_args()
    if not __debug__:
        sys.exit("The checks are assertions: run this without -O.")
    adding.BATCH = adding.LONGEST_BATCH = 4
    neural.NeuralDescriber.describe = remembered(neural.NeuralDescriber.describe)
    with tempfile.TemporaryDirectory() as folder:
        scene = Scene(*(Path(folder, name) for name in ("photos", "whole", "victim")))
        crops(scene.photos, PHOTOS, LANDMARKS)
        with Gallery.open(scene.whole, create=True) as gallery:
            assert gallery.add(scene.photos).added == PHOTOS
        for what, count in trials(scene, arguments.kills, arguments.full_disks).items():
            print(f"{what}: {count}")
    print("Nothing that was reported was lost, and every re-run gave the content of an unbroken one.")


if __name__ == "__main__":
    main()
