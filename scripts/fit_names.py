"""Fits the atlas's calibration on suite `famous`, the references and the background photos, in folds by landmark."""

import zlib
from collections import Counter

import numpy as np

from scripts import calibrate
from scripts.calibrate import Episode, Episodes
from scripts.described import Described
from vedute.atlas import Landmark, fold, load_atlas
from vedute.evaluation.truth import meant_by
from vedute.gallery import Label
from vedute.recognition import by_name
from vedute.recognition.calibration import Network
from vedute.recognition.matchers import Question

FOLDS, PENALTY = 5, 3e-4
STRANGERS = 0.06  # of `famous`, each with its landmark left out, are to reach the default confidence


def in_atlas(record: dict[str, str]) -> Landmark | None:
    """The row that a label means. One that is worded "Name, Place" may mean a row of its city that has those words."""
    atlas, name = load_atlas(), record["landmark"]
    meant = [
        atlas.landmarks[atlas.rows[id]] for id in meant_by(Label(name, record["city"], record["country"]), None, True)
    ]
    meant += [row for row in atlas.named(name) if row.fame == 3]  # on a border
    words = set(fold(name.partition(",")[0]).split())
    if not meant and "," in name:
        local = [row for row in atlas.landmarks if row.city and fold(row.city) in fold(f"{name} {record['city']}")]
        meant = [row for row in local if any(words <= set(fold(each).split()) for each in (row.name, *row.aliases))]
    return next(iter(meant), None)


def fold_of(name: str) -> int:
    """A part falls in the fold of its whole."""
    return zlib.crc32([name, *load_atlas().wholes(name)][-1].encode()) % FOLDS


def episodes(described: Described) -> Episodes:
    """Groups are "famous", "references" and "background", and the suite "none", which is never fitted on."""
    queries, atlas = described.table("queries"), load_atlas()
    tables = {suite: [query for query in queries if query["suite"] == suite] for suite in ("famous", "none")}
    # References without a place are single photos of nobody knows what.
    tables["references"] = [record for record in described.for_fitting("references-900") if record["country"]]
    tables["background"] = described.for_fitting("background")
    names, found = by_name.Names(atlas), []
    for group, records in tables.items():
        counts = Counter(record.get("landmark") for record in records)
        for record, row in zip(records, described.rows(records), strict=True):
            label = record.get("landmark")
            truth = in_atlas(record) if label else None
            if truth:
                asked = [("known", None, 1.0), ("stranger", truth.id, 0.5)]
            else:
                asked = [("stranger", None, 1.0 if group == "famous" else 0.3) if label else ("none", None, 1.0)]
            for kind, without, weight in asked:
                evidence = names.gather(described.semantic[row], Question(1, without))
                leaders = [atlas.landmarks[leader].id for leader in evidence.rows]
                right = [bool(truth) and atlas.related(truth.id, leader) for leader in leaders]
                share = min(1, 4 / counts[label]) if label else 1  # No landmark counts for more than four photos.
                own_fold = fold_of(truth.id if truth else label or record["file"])
                found.append(Episode(evidence.clues, evidence.rivals, right, kind, group, own_fold, weight * share))
    return Episodes.of(found)


def out_of_fold(every: Episodes) -> tuple[list[Network], float]:
    """For each fold, a network whose weights and prior are from the other folds; and the mean of those priors."""
    fitted = every.where(every.group != "none")
    networks = calibrate.fit_folds(fitted, 0, PENALTY)
    strangers = fitted.where((fitted.group == "famous") & (fitted.kind == "stranger"))
    shifts = [calibrate.prior_shift(strangers.where(strangers.fold != k), networks, STRANGERS) for k in range(FOLDS)]
    return [*map(calibrate.shifted, networks, shifts)], float(np.mean(shifts))


def main() -> None:
    every = episodes(Described(**vars(Described.parser(__doc__).parse_args())))
    networks, shift = out_of_fold(every)
    for group in np.unique(every.group):
        print(f"{group}, out of fold: {calibrate.rates(every.where(every.group == group), networks)}")
    network = calibrate.shifted(calibrate.fit(every.where(every.group != "none"), 0, PENALTY), shift)
    np.savez(by_name.FITTED, **vars(network))


if __name__ == "__main__":
    main()
