"""Photos a second beside transformers, in one run on the same cores; then start-up, and memory over a long run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.bench import GALLERY_SUITES, Bench, print_table
from vedute import Gallery, Recognizer
from vedute.features.neural import whitening
from vedute.models import REVISIONS
from vedute.parallel import cores, ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look

BATCH, ROUNDS = 16, 3
SIGLIP, DINO = "google/siglip2-base-patch16-224", "facebook/dinov2-base"
Runner = Callable[[Sequence[Path]], object]


def transformers(name: str, bfloat16: bool = False) -> Runner:
    """As its documentation has it: Pillow, the model's image processor, and float32 in batches. It only embeds."""
    import torch
    from transformers import AutoImageProcessor, AutoModel, SiglipVisionModel

    torch.set_num_threads(cores())
    revision = REVISIONS.get(name, "main")
    processor = AutoImageProcessor.from_pretrained(name, revision=revision)
    model = (SiglipVisionModel if name == SIGLIP else AutoModel).from_pretrained(name, revision=revision).eval()

    @torch.inference_mode()
    @torch.autocast("cpu", torch.bfloat16, enabled=bfloat16)
    def run(photos: Sequence[Path]) -> None:
        for start in range(0, len(photos), BATCH):
            images = [Image.open(photo).convert("RGB") for photo in photos[start : start + BATCH]]
            model(**processor(images=images, return_tensors="pt"))

    return run


def vedute(gallery: Gallery | None) -> Runner:
    return lambda photos: list(Recognizer(gallery).recognize_many(photos))


def plain_search(gallery: Gallery) -> Runner:
    """Both models and one search for every photo: no verification, no calibration and no early stop."""

    def nearest(photo: Path) -> object:
        vector = whitening().apply(Look.at(read_photo(photo)).vector)
        return gallery.references(gallery.method.index.search(vector, 50)[1])

    return lambda photos: list(ordered_map(nearest, photos))


def race(ours: Runner, theirs: Runner, photos: Sequence[Path]) -> dict[str, float]:
    """They take turns, after a warm-up, and each one's best round counts."""
    seconds = np.zeros((ROUNDS + 1, 2))
    for turn, side in np.ndindex(seconds.shape):
        start = time.perf_counter()
        (ours, theirs)[side](photos if turn else photos[:4])
        seconds[turn, side] = time.perf_counter() - start
    own, other = len(photos) / seconds[1:].min(axis=0)
    return {"Vedute, photos/s": own, "the other": other, "ratio": own / other}


def large_photos(bench: Bench, sources: Sequence[Path]) -> list[Path]:
    """Enlarged to 4000 x 3000, with grain, so that each is a JPEG of a phone's size."""
    folder = bench.work / "12-megapixel"
    folder.mkdir(exist_ok=True)
    grain = np.random.default_rng(0).normal(0, 5, (3000, 4000, 1)).astype(np.int16)
    for source in sources:
        if not (folder / source.name).exists():
            enlarged = np.asarray(read_photo(source, 448).image.resize((4000, 3000)))
            Image.fromarray((enlarged + grain).clip(0, 255).astype(np.uint8)).save(folder / source.name, quality=92)
    return [folder / source.name for source in sources]


def peers(bench: Bench, gallery: Gallery) -> None:
    random = np.random.default_rng(0)
    shared = random.choice(np.array([query.photo for query in bench.queries(*GALLERY_SUITES, "famous", "none")]), 64)
    large, siglip = large_photos(bench, shared[:32]), transformers(SIGLIP)
    landmarks, none = ([query.photo for query in bench.queries(*it)] for it in (GALLERY_SUITES, ["none"]))
    folder = [*random.choice(np.array(landmarks), 20), *random.choice(np.array(none), 80)]
    rows = {
        "atlas; SigLIP2": race(vedute(None), siglip, shared),
        "atlas, 12 megapixels; SigLIP2": race(vedute(None), siglip, large),
        "gallery and atlas; DINOv2-B": race(vedute(gallery), transformers(DINO), shared),
        "atlas; SigLIP2 in bfloat16": race(vedute(None), transformers(SIGLIP, bfloat16=True), shared),
        "gallery and atlas; DINOv2-B in bfloat16": race(vedute(gallery), transformers(DINO, bfloat16=True), shared),
        "gallery and atlas, one landmark in five; plain search": race(vedute(gallery), plain_search(gallery), folder),
    }
    print_table("Side by side", rows)


def command(*arguments: object) -> dict[str, float]:
    """Wall time and peak memory of one run. A small process starts it, as a child inherits its parent's peak."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True);"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    program, start = Path(sys.executable).with_name("vedute"), time.perf_counter()
    done = subprocess.run([sys.executable, "-S", "-c", script, program, *map(str, arguments)], stdout=subprocess.PIPE)
    done.check_returncode()
    return {"seconds": time.perf_counter() - start, "peak MB": int(done.stdout) >> 10}


def start(bench: Bench, gallery: Gallery) -> None:
    photo, known = bench.queries("paper")[0].photo, ("--gallery", gallery.store.folder)
    calls = {
        "--help": ["--help"],
        "demo": ["demo"],
        "recognize, one photo": ["recognize", photo],
        "the same with the gallery": ["recognize", photo, *known],
        "the same with --thorough": ["recognize", photo, *known, "--thorough"],
    }
    rows = {
        name: sorted((command(*call) for _ in range(3)), key=lambda it: it["seconds"])[1]
        for name, call in calls.items()
    }
    for name, recognizer in (("atlas", Recognizer()), ("gallery and atlas", Recognizer(gallery))):
        seconds = []
        for query in bench.queries("paper")[::45]:
            begun = time.perf_counter()
            recognizer.recognize(query.photo)
            seconds.append(time.perf_counter() - begun)
        rows[f"library, one photo, {name}"] = {"seconds": median(seconds), "peak MB": None}
    print_table("From a cold process, with cached models; and from a warm one", rows)


def long(bench: Bench, gallery: Gallery) -> None:
    photos = map(os.path.relpath, bench.photos[:5000])
    print_table("5,000 photos", {"gallery and atlas": command("recognize", *photos, "--gallery", gallery.store.folder)})


def main() -> None:
    parts = {part.__name__: part for part in (peers, start, long)}
    parser = Bench.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.work)
    with bench.gallery("900", bench.table("references-900")) as gallery:
        for name in arguments.only:
            parts[name](bench, gallery)


if __name__ == "__main__":
    main()
