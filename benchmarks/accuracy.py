"""Accuracy at the default threshold: galleries of each size, the atlas, both, simulated GPS, and `tag`'s threshold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from benchmarks.bench import GALLERY_SUITES, Bench, print_table
from vedute.atlas import load_atlas
from vedute.confidence import STRICT_CONFIDENCE
from vedute.evaluation import Outcome, Query, score
from vedute.recognition import Look

COLUMNS = {
    "photos": "queries",
    "top-1": "top1",
    "GAP": "gap",
    "answered right": "answered_right",
    "precision": "precision",
    "false on none": "false_none",
    "false on strangers": "false_strangers",
    "second wrong name": "second_wrong",
    "calibration error": "calibration_error",
    "the same, with strangers": "calibration_error_with_strangers",
}


def figures(outcomes: Iterable[Outcome], *suites: str) -> dict[str, float | None]:
    scores = score(outcome for outcome in outcomes if not suites or outcome.query.suite in suites)
    return {heading: getattr(scores, name) for heading, name in COLUMNS.items()}


def large(bench: Bench) -> None:
    with bench.gallery("900", bench.table("references-900")) as gallery:
        alone = bench.ask(bench.queries(*GALLERY_SUITES, "none"), gallery, atlas=False)
        print_table(
            "Gallery of 900", {suite: figures(alone, suite) for suite in GALLERY_SUITES} | {"all": figures(alone)}
        )


def together(bench: Bench) -> None:
    with bench.gallery("900", bench.table("references-900")) as gallery:
        both = bench.ask(bench.queries(*GALLERY_SUITES, "famous", "none"), gallery)
    rows = {"the gallery's suites": figures(both, *GALLERY_SUITES, "none"), "famous": figures(both, "famous", "none")}
    print_table("Atlas and gallery together", rows)


def atlas(bench: Bench) -> None:
    outcomes = bench.ask(bench.queries("famous", "none"), None)
    print_table("Atlas", {"famous and none": figures(outcomes)})
    scores = score(outcomes)
    print(f"Coverage {scores.coverage:.3f}; precision with the landmarks that it lacks {scores.precision_overall:.3f}")


def small(bench: Bench) -> None:
    """Several galleries of each size, drawn from the 45 landmarks of `paper`, all of whose queries are asked."""
    records, rows = bench.table("references-45"), {}
    names = np.random.default_rng(0).permutation(sorted({record["landmark"] for record in records})).tolist()
    firsts = {record["landmark"]: record for record in reversed(bench.table("references-900"))}
    for size, count in ((1, 5), (5, 3), (45, 1), (900, 1)):
        for references, source in (("all references", records), ("one reference each", list(firsts.values()))):
            if size == 900 and source is records:
                continue
            outcomes = []
            for number in range(count):
                chosen = firsts if size == 900 else names[number * size :][:size]
                members = [record for record in source if record["landmark"] in chosen]
                with bench.gallery(f"{size}-{len(members)}-{number}", members) as gallery:
                    outcomes += bench.ask(bench.queries("paper", "none"), gallery, atlas=False, top=5)
            rows[f"{size}, {references}"] = figures(outcomes) | {"GAP": None}
    print_table("Smaller galleries, on paper and none", rows)


def gps(bench: Bench) -> None:
    """The camera stands about 300 m from the atlas's position. A photo of nothing is taken beside a random landmark."""
    known = load_atlas()
    fame = np.array([4.0**landmark.fame for landmark in known.landmarks])

    def placed(query: Query, elsewhere: bool = False) -> Look:
        random = np.random.default_rng(bench.row(query.photo))
        other = known.landmarks[random.choice(len(fame), p=fame / fame.sum())]
        there = known.get(query.ids[0]) if query.ids and not elsewhere else other
        return replace(bench.look(query.photo), position=tuple(there.position + random.normal(0, 0.003, 2)))

    queries = [query for query in bench.queries("famous", "none") if query.ids or not query.labels]
    rows = {
        "no position": figures(bench.ask(queries, None)),
        "at the landmark": figures(bench.ask(queries, None, look=placed)),
        "at another landmark": figures(bench.ask(queries, None, look=lambda query: placed(query, elsewhere=True))),
    }
    print_table("Atlas, with simulated positions", rows)


def strict(bench: Bench) -> None:
    background = [Query(bench.photos[row], suite="none") for row in bench.rows(bench.table("background"))]
    outcomes = bench.ask(bench.queries("famous", "none") + background, None, min_confidence=STRICT_CONFIDENCE)
    print_table("Atlas, at tag's threshold, with the background photos", {"famous and none": figures(outcomes)})
    scores = score(outcomes)
    print(f"Tagged: {round(scores.false_none * scores.none)} of {scores.none} photos with no landmark.")
    print(f"Right tag: {scores.answered_right * scores.coverage:.3f} of all of famous.")


def main() -> None:
    parts = {part.__name__: part for part in (large, atlas, together, small, gps, strict)}
    parser = Bench.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.work)
    for name in arguments.only:
        parts[name](bench)


if __name__ == "__main__":
    main()
