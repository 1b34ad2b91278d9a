"""The tables, in Markdown."""

from collections.abc import Sequence

import numpy as np

from benchmarks.markdown import table
from benchmarks.paper import methods, timing
from benchmarks.paper.figures import BOTH, CLASSIFIERS, FIGURE_1, FIGURE_2, HEADLINES, PHRASES, WORDS, Experiment
from benchmarks.paper.workspace import SIZES, Workspace

BY_SIZE = [f"{size} landmarks" for size in SIZES]


def headlines(experiment: Experiment) -> str:
    rows, spreads = [], []
    for setting in HEADLINES:
        ranks = experiment.ranks(setting)
        recalls, maps = (ranks == 1).mean(axis=3), (1 / ranks).mean(axis=(0, 3))
        spreads.append(np.ptp(recalls, axis=0).max())
        for at, name in enumerate(CLASSIFIERS):
            pairs = zip(recalls.mean(axis=0)[:, at], maps[:, at], strict=True)
            rows.append([f"{setting}, {name}", *(f"{recall:.3f} / {mean:.3f}" for recall, mean in pairs)])
    spread = f"\nTwo seeds' recalls differ by at most {max(spreads):.3f}.\n"
    return table("Recall / MAP, the mean of three seeds", ["", *BY_SIZE], rows) + spread


def best_settings(experiment: Experiment) -> str:
    rows = []
    for settings in (FIGURE_1, FIGURE_2):
        recalls = np.array([(experiment.ranks(setting) == 1).mean(axis=(0, 3)) for setting in settings])
        for at, name in enumerate(CLASSIFIERS):
            rows.append([name, *(f"{some.max():.3f} ({settings[some.argmax()]})" for some in recalls[..., at].T)])
    return table("Each classifier's best recall, with words and with phrases", ["", *BY_SIZE], rows)


def gains(experiment: Experiment) -> str:
    """The paper's last finding: the landmarks whose own recall is higher with phrases than with words."""
    landmarks = [experiment.truths == label for label in np.unique(experiment.truths)]

    def hits(setting: object) -> np.ndarray:
        """(sizes, classifiers, landmarks)"""
        right = (experiment.ranks(setting) == 1).sum(axis=0)
        return np.stack([right[..., own].sum(axis=-1) for own in landmarks], axis=-1)

    rows = []
    for setting in (PHRASES, BOTH):
        change = hits(setting) - hits(WORDS)
        for at, name in enumerate(CLASSIFIERS):
            rows.append([f"{setting}, {name}", *(f"{sum(some > 0)} / {sum(some < 0)}" for some in change[:, at])])
    return table(f"Of {len(landmarks)} landmarks, those that gain / lose against {WORDS}", ["", *BY_SIZE], rows)


def by_references(experiment: Experiment) -> str:
    """Suite `paper` asks only about landmarks that have many references. This asks about the others too."""
    counts, *right = np.array(experiment.workspace.result("held out", experiment.held_out)).T
    rows = []
    for fewest, most in ((1, 2), (3, 6), (7, 11), (12, 14)):
        within = (fewest <= counts) & (counts <= most)
        rows.append([f"{fewest} to {most}", within.sum(), *(float(some[within].mean()) for some in right)])
    title = f"Recall of one held-out reference a landmark, {WORDS}"
    return table(title, ["References left", "Landmarks", *CLASSIFIERS], rows)


SCORES = {
    "top1": "Top-1",
    "answered_right": "Answered right",
    "precision": "Precision",
    "second_wrong": "Second wrong name",
    "false_none": "False on none",
    "false_strangers": "False on strangers",
}


def side_by_side(workspace: Workspace, names: Sequence[str]) -> str:
    found = {name: methods.whole(workspace, name) for name in names}
    found |= {f"{name}, halved": methods.halved(workspace, name) for name in names if name in methods.COMPACTED}
    scores = ([name, *(row[key] for key in SCORES)] for name, row in found.items())
    sizes = (
        [
            name,
            *(f"{size:,.0f}" for size in (r["photos"], r["vector_bytes"], r["local_bytes"], r["bytes"] / r["photos"])),
        ]
        for name, r in found.items()
    )
    alone = ([name, *methods.classified(workspace, name).values()] for name in names if name in methods.CLASSIFIED)
    return "\n".join(
        [
            table("Every method at 900 landmarks, verified", ["", *SCORES.values()], scores),
            table("Bytes a reference", ["", "References", "Vector", "Local features", "On disk"], sizes),
            table("Top-1 of each classifier, unverified", ["", *methods.CLASSIFIERS], alone),
        ]
    )


def times(experiment: Experiment, names: Sequence[str]) -> str:
    workspace = experiment.workspace
    table_1 = workspace.result("time of table 1", lambda: timing.table_1(experiment))
    large = workspace.result("time of 100,000", lambda: timing.large_scale(experiment))
    photo = {name: workspace.result(f"time of {name}", lambda m=name: timing.per_photo(workspace, m)) for name in names}
    scans = ([name, f"{large[name]:.2f}", f"{large[f'{name}_bytes'] / 1e6:,.0f}"] for name in ("scan", "inverted"))
    return "\n".join(
        [
            table("Table 1, in ms", ["", *BY_SIZE], ([name, *row] for name, row in table_1.items())),
            table(f"5-NN over {timing.LARGE:,} resampled histograms", ["", "ms a query", "MB"], scans),
            f"{large['scan'] / large['inverted']:.1f} times as fast, and the same five neighbours in the same order "
            f"for {large['same']} of {large['queries']} queries.\n",
            table("From file to answer", ["", "ms a photo"], ([name, f"{ms:.0f}"] for name, ms in photo.items())),
        ]
    )
