"""What `--thorough` finds and what it risks: two landmarks side by side, one small in the frame, one, and none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from rich.progress import track

from benchmarks.bench import Bench, print_table
from vedute import Gallery, Recognizer
from vedute.atlas import load_atlas
from vedute.evaluation import Evaluator, Query
from vedute.features.neural import SEMANTIC, VISUAL
from vedute.parallel import ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look, crops

SAMPLE = slice(100, 200)  # of each kind. The crops' weights were chosen on the first hundred.
INSET = 0.4  # of the frame's width and height


@dataclass(frozen=True)
class Scene:
    """A photo made of the `sources`, of which those with labels are to be named."""

    sources: Sequence[Query]
    draw: Callable[..., Image.Image]

    def image(self) -> Image.Image:
        return self.draw(*(read_photo(query.photo, crops.SIDE).image for query in self.sources))


def side_by_side(*images: Image.Image) -> Image.Image:
    return Image.fromarray(np.hstack([image.resize((336 * image.width // image.height, 336)) for image in images]))


def inset(landmark: Image.Image, scene: Image.Image) -> Image.Image:
    """Somewhere in the upper two thirds of the frame."""
    frame, size = scene.resize((896, 672)), (int(896 * INSET), int(672 * INSET))
    x, y = np.random.default_rng(scene.getpixel((0, 0))).random(2)
    frame.paste(landmark.resize(size), (int(x * (896 - size[0])), int(y * (448 - size[1]))))
    return frame


def looks(bench: Bench, name: str, scenes: list[Scene]) -> list[Look]:
    """The descriptors of each scene and of its crops are kept."""

    def describe(scene: Scene) -> tuple[np.ndarray, ...]:
        image = scene.image()
        look = Look(image.copy, image.size)
        views = [look, *(part for _, part in look.parts)]
        return np.array(image.size), np.array([view.vector for view in views]), np.array([view.codes for view in views])

    kept = bench.work / f"crops-{name}.npz"
    if not kept.exists():
        np.savez(kept, *map(np.array, zip(*track(ordered_map(describe, scenes), name, len(scenes)), strict=True)))
    found = []
    with np.load(kept) as stored:
        for scene, size, vectors, codes in zip(scenes, *stored.values(), strict=True):
            known = zip(vectors[:, SEMANTIC], vectors[:, VISUAL], codes, strict=True)
            whole, *parts = (Look(scene.image, tuple(size.tolist()), None, *view) for view in known)
            whole.known_parts = list(zip(crops.regions(whole.size), parts, strict=True))
            found.append(whole)
    return found


def marks(bench: Bench, gallery: Gallery | None, scenes: list[Scene], seen: list[Look], **options: bool) -> list[float]:
    """The share of the photos with all their landmarks named, with a wrong name, and named once the one is left out."""
    recognizer, truth, atlas = Recognizer(gallery, **options), Evaluator(gallery).truth, load_atlas()
    found = []
    for fold in bench.held_out():
        for scene, look in zip(scenes, seen, strict=True):
            if bench.fold(scene.sources[0]) == fold:
                named = [sighting.id for sighting in recognizer.judge(look).landmarks]
                shown = [truth(query) for query in scene.sources if query.labels]
                right = np.array([[any(atlas.related(id, it) for it in ids) for id in named] for ids in shown])
                right = right.reshape(len(shown), len(named))
                stranger = bool(recognizer.judge(look, without=shown[0][0]).landmarks) if len(shown) == 1 else np.nan
                found.append([right.any(axis=1).all() if shown else np.nan, not right.any(axis=0).all(), stranger])
    return np.mean(found, axis=0).tolist()


def main() -> None:
    bench = Bench(**vars(Bench.parser(__doc__).parse_args()))
    random = np.random.default_rng(0)
    paper, famous, none = (random.permutation(bench.queries(suite)).tolist() for suite in ("paper", "famous", "none"))
    pairs = [(a, b) for a, b in zip(paper[::2], paper[1::2], strict=True) if a.labels != b.labels]
    kinds = {
        "two side by side": [Scene(pair, side_by_side) for pair in pairs],
        "one, small": [Scene(pair, inset) for pair in zip(paper[::-1], none, strict=False)],
        "one": [Scene([query], Image.Image.copy) for query in paper[450:]],
        "one of famous": [Scene([query], Image.Image.copy) for query in famous if query.ids],
        "none": [Scene([query], Image.Image.copy) for query in none[::-1]],
    }
    rows = {}
    with bench.gallery("900", bench.table("references-900")) as gallery:
        for name, scenes in kinds.items():
            seen = looks(bench, name, scenes[SAMPLE])
            settings = {"gallery": (gallery, False), "both": (gallery, True), "atlas": (None, True)}
            for known in ["atlas"] if "famous" in name else ["both"] if name == "none" else ["gallery", "both"]:
                source, atlas = settings[known]
                both = [marks(bench, source, scenes[SAMPLE], seen, atlas=atlas, thorough=it) for it in (False, True)]
                headings = [
                    it + how for how in ("", ", thorough") for it in ("all named", "wrong name", "stranger named")
                ]
                rows[f"{name}; {known}"] = dict(zip(headings, both[0] + both[1], strict=True))
    print_table("100 photos of each kind", rows)


if __name__ == "__main__":
    main()
