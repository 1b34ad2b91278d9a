"""Figures 1 and 2, laid out as in the paper: a panel for each gallery."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.paper.figures import CLASSIFIERS, FIGURE_1, FIGURE_2, Experiment, Setting
from benchmarks.paper.workspace import SIZES

STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"))  # told apart without colour too


def draw(experiment: Experiment, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    words = {f"{setting.words:,}": setting for setting in FIGURE_1}
    phrases = {f"{setting.phrase_words}\n{setting.scale_factor}": setting for setting in FIGURE_2}
    _figure(experiment, words, 1, "words").savefig(folder / "methods-words.png", dpi=90)
    _figure(experiment, phrases, 2, "words, and λ below").savefig(folder / "methods-phrases.png", dpi=90)


def _figure(experiment: Experiment, settings: dict[str, Setting], groups: int, label: str) -> Figure:
    """Lines join the settings within each of `groups` equal runs."""
    ranks = [experiment.ranks(setting) for setting in settings.values()]
    recalls = np.array([(some == 1).mean(axis=(0, 3)) for some in ranks])
    maps = np.array([(1 / some).mean(axis=(0, 3)) for some in ranks])
    figure = Figure(figsize=(9, 6), layout="constrained")
    for size, axes in enumerate(figure.subplots(2, 2, sharex=True, sharey=True).flat):
        for at, (name, (colour, marker)) in enumerate(zip(CLASSIFIERS, STYLES, strict=True)):
            for measure, values, line, fill in (("recall", recalls, "-", "full"), ("MAP", maps, ":", "none")):
                for run in np.split(np.arange(len(settings)), groups):
                    style = {"color": colour, "marker": marker, "markersize": 4.5, "fillstyle": fill}
                    axes.plot(run, values[run, size, at], line, label=f"{name}, {measure}", **style)
        axes.set_title(f"{SIZES[size]} landmarks")
        axes.set_xticks(range(len(settings)), settings)
        axes.set(ylim=(0, 0.7), xlabel=label if size > 1 else "")
        axes.grid(alpha=0.3)
    lines, names = axes.get_legend_handles_labels()
    figure.legend(lines[::groups], names[::groups], loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    return figure
