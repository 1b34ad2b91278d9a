"""Reproduce Rischka and Conrad (2014), and measure every method. Run it again to go on from where it stopped."""

import argparse
from pathlib import Path

from benchmarks.paper import methods, plots, report, timing
from benchmarks.paper.figures import Experiment
from benchmarks.paper.workspace import SIZES, Workspace
from vedute.files import cache_folder

PARTS = ("figures", "methods", "times")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("data", type=Path, help="the evaluation data, which holds landmarks/")
    parser.add_argument(
        "--work",
        type=Path,
        default=cache_folder() / "paper",
        help="keeps all finished work, about 4 GB; empty it to measure changed code",
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--methods", nargs="*", choices=methods.METHODS, default=methods.METHODS)
    parser.add_argument("--plots", type=Path, help="a folder for the two figures; by default, that of --work")
    options = parser.parse_args()
    if not (options.data / "landmarks").is_dir():
        parser.error(f"{options.data} holds no landmarks/")
    experiment = Experiment(Workspace(options.data, options.work))

    if "figures" in options.parts:
        for part in (report.headlines, report.best_settings, report.gains, report.by_references):
            print(part(experiment), flush=True)
        plots.draw(experiment, options.plots or options.work)
        # What the times need, so that they can be taken apart, in a minute on an idle machine.
        timing.resampled(experiment)
        for size in SIZES:
            timing.trained_svm(experiment, size)
    if "methods" in options.parts:
        print(report.side_by_side(experiment.workspace, options.methods), flush=True)
    if "times" in options.parts:
        print(report.times(experiment, options.methods))


if __name__ == "__main__":
    main()
