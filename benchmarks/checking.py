"""How many planted faults `vedute info --check` finds, and how much it lists where none was planted.

    python -m benchmarks.checking DATA

Its thresholds were chosen on the references, so the gallery here is made of the queries.
"""

import numpy as np

from scripts.described import Described
from vedute.evaluation.likeness import find_faults
from vedute.features.neural import whitening

SUITES = ("paper", "wild", "sights", "street")
ROUNDS, PLANTED = 10, 10  # faults of each kind in a round
LEAST = 4  # photos of a landmark in which one is planted


def planted(vectors: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """The share of each kind of fault that is found."""
    rng, found = np.random.default_rng(0), []
    for _ in range(ROUNDS):
        givers, takers, splits = rng.permutation(np.flatnonzero(np.bincount(labels) >= LEAST))[: 3 * PLANTED].reshape(
            3, -1
        )
        faulty, twins = labels.copy(), labels.max() + 1 + np.arange(PLANTED)
        moved = [rng.choice(np.flatnonzero(labels == giver)) for giver in givers]
        faulty[moved] = takers
        for label, twin in zip(splits, twins, strict=True):
            faulty[rng.permutation(np.flatnonzero(labels == label))[::2]] = twin
        doubts, pairs = find_faults(vectors, faulty)
        others, same = {doubt.row: doubt.other for doubt in doubts}, [{pair.first, pair.second} for pair in pairs]
        for row, label, twin in zip(moved, splits, twins, strict=True):
            found.append([row in others, others.get(row) == labels[row], {label, twin} in same])
    kinds = ("wrong label listed", "with the right landmark", "one landmark under two names")
    return dict(zip(kinds, np.mean(found, axis=0).tolist(), strict=True))


def main() -> None:
    arguments = Described.parser(__doc__).parse_args()
    described = Described(arguments.data, arguments.work)
    records = [record for record in described.table("queries") if record["suite"] in SUITES]
    vectors = whitening().apply(described.vectors[described.rows(records)])
    names, labels = np.unique([record["landmark"] for record in records], return_inverse=True)
    doubts, pairs = find_faults(vectors, labels)
    print(f"{len(labels):,} photos of {len(names)} landmarks, as labelled: {len(doubts)} photos, {len(pairs)} pairs")
    for kind, share in planted(vectors, labels).items():
        print(f"{kind}: {share:.2f} of {ROUNDS * PLANTED}")


if __name__ == "__main__":
    main()
