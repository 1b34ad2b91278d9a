"""What each kind of clue adds. Every figure is out of fold: no fit has seen the landmark that is asked about."""

from collections.abc import Iterator, Mapping

import numpy as np

from benchmarks.bench import GALLERY_SUITES, Bench, print_table
from scripts import calibrate, fit_likeness, fit_names
from scripts.calibrate import Episodes
from vedute.recognition import by_name, contenders
from vedute.recognition.calibration import Network

STRANGERS = 0.05


def growing(clues: Mapping[str, tuple[str, ...]]) -> Iterator[tuple[str, range]]:
    """Each kind of clue, with the columns up to its last."""
    for kind, stop in zip(clues, np.cumsum([len(names) for names in clues.values()]), strict=True):
        yield f"+ {kind}", range(stop)


def figures(episodes: Episodes, networks: list[Network]) -> dict[str, float]:
    """At the default threshold; and, to compare like with like, at one picked afterwards."""
    confidence, _ = episodes.answers(episodes.log_odds(networks))
    picked = float(np.quantile(confidence[episodes.kind == "stranger"], 1 - STRANGERS))
    level = calibrate.rates(episodes, networks, picked)["answered right"]
    return calibrate.rates(episodes, networks) | {f"answered right at {STRANGERS:.0%} of strangers": level}


def main() -> None:
    bench = Bench(**vars(Bench.parser(__doc__).parse_args()))
    trials = fit_likeness.Trials(bench)
    records = [record for record in bench.table("queries") if record["suite"] in (*GALLERY_SUITES, "none")]
    fitting, asked = fit_likeness.fitting_episodes(trials), trials.episodes(trials.asked(records), varied=False)
    steps = {"the score alone": range(1), **dict(growing(contenders.CLUES))}
    rows = {name: figures(asked.only(it), fit_likeness.out_of_fold(fitting.only(it))[0]) for name, it in steps.items()}
    print_table("Gallery of 900", rows)

    every = fit_names.episodes(bench)
    asked = every.where(np.isin(every.group, ["famous", "none"]))
    steps = dict(growing(by_name.CLUES))
    rows = {name: figures(asked.only(it), fit_names.out_of_fold(every.only(it))[0]) for name, it in steps.items()}
    print_table("Atlas", rows)


if __name__ == "__main__":
    main()
