"""Times `vedute places` after the scan, on a synthetic family's collection.

    python -m benchmarks.places DATA OUTPUT [--photos 50000]

The records are made up: twenty years of days at home and of trips to the atlas's landmarks. The pictures are real, so
that the page weighs what a real one would: DATA's photo of that landmark where it has one, else any other.
"""

import argparse
import random
import resource
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

import numpy as np

from vedute.atlas import Landmark, distance, load_atlas
from vedute.collection.catalog import Entry
from vedute.collection.examining import THUMBNAIL_SIDE
from vedute.collection.listing import File
from vedute.collection.places import group_photos, write_csv, write_geojson, write_map
from vedute.evaluation import read_queries
from vedute.photos import read_photo, to_picture
from vedute.recognition.results import Guess

HOME = (53.80, -1.55)
START, YEARS = datetime(2006, 1, 1), 20
Shot = tuple[datetime, tuple[float, float], Landmark | None]


def shots(photos: int, goals: list[Landmark], rng: random.Random) -> Iterator[Shot]:
    """A third at home. Each trip goes to one of `goals` and to some landmarks around it."""
    landmarks = load_atlas().landmarks
    positions = np.array([landmark.position for landmark in landmarks])
    trips = round(photos**0.45)

    def around(position, degrees):
        return position[0] + rng.gauss(0, degrees), position[1] + rng.gauss(0, degrees)

    for _ in range(photos // 3):
        yield START + timedelta(days=rng.uniform(0, 365 * YEARS)), around(HOME, 0.04), None
    for trip in count():
        goal, start = rng.choice(goals), START + timedelta(days=(trip % trips + rng.random() / 2) * 365 * YEARS / trips)
        kilometres = distance(goal.position, positions)
        nearby = [landmarks[row] for row in np.argsort(kilometres)[:40] if kilometres[row] < 300]
        stops = [goal, *rng.sample(nearby, min(len(nearby), rng.randint(0, min(12, photos // 10))))]
        stops.sort(key=lambda stop: stop.lon)
        for day, stop in enumerate(stops):
            for shot in range(1 + int(rng.expovariate(9 * trips / photos))):
                seen = shot == 0 or rng.random() < 0.25
                position = around(stop.position, 0.002 if seen else 0.05)
                yield start + timedelta(days=day, minutes=shot), position, stop if seen else None


def collection(data: Path, photos: int) -> list[Entry]:
    """Half of the photos have no GPS."""
    rng, atlas, pictures = random.Random(0), load_atlas(), defaultdict(list)
    for query in read_queries(data / "landmarks/queries.csv"):
        for known in atlas.named(query.labels[0].name) if query.labels else ():
            pictures[known].append(query.photo)
    spare = [found[0] for found in pictures.values()]
    entries = []
    for id, (taken, position, seen) in enumerate(islice(shots(photos, list(pictures), rng), photos)):
        file = File(str(rng.choice(pictures.get(seen) or spare)), b"", "", (), "")
        sightings = (Guess(seen, rng.uniform(0.9, 1), "atlas").candidate((1, 1)),) if seen else ()
        entries.append(Entry(file, id, position if rng.random() < 0.5 else None, taken, sightings))
    return entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path, help="a folder for the page, the GeoJSON and the CSV")
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--original", help="read this photo for every picture that is made anew, to time large files")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    entries = collection(arguments.data, arguments.photos)
    if arguments.original:
        entries = [replace(entry, file=entry.file._replace(path=arguments.original)) for entry in entries]
    shown = {entry.path for entry in entries if entry.sightings}
    thumbnails = {path: to_picture(read_photo(path).image, THUMBNAIL_SIDE) for path in shown}

    start = time.perf_counter()
    places = group_photos(entries)
    print(f"{len(entries):,} photos in {len(places):,} places: {time.perf_counter() - start:.2f} s")
    for suffix, write in {
        ".html": lambda file: write_map(places, file, "Where we have been", lambda id: thumbnails[entries[id].path]),
        ".geojson": lambda file: write_geojson(places, file),
        ".csv": lambda file: write_csv(places, file),
    }.items():
        file, start = arguments.output / f"places-{len(entries)}{suffix}", time.perf_counter()
        write(file)
        print(f"{file.name}: {time.perf_counter() - start:.2f} s, {file.stat().st_size / 1e6:.2f} MB")
    print(f"Peak memory, with the records: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
