"""The benchmark's tables, in Markdown, and its plots."""

from collections.abc import Iterable
from pathlib import Path

from benchmarks.index import poster
from benchmarks.index.datasets import VectorSet
from benchmarks.index.measure import GOALS, Measured, Point
from benchmarks.markdown import table

Results = dict[str, Measured]  # by contender


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def title(vectors: VectorSet) -> str:
    return f"{vectors.name}, {len(vectors.base):,} x {vectors.base.shape[1]}"


def fastest(points: Iterable[Point], goal: float, mode: str) -> float | None:
    return min((time for point in points if point.goal == goal and (time := getattr(point, mode))), default=None)


def ratio(slower: float | None, faster: float | None) -> str:
    return f"{slower / faster:,.2f}x" if slower and faster else "–"


def peers(vectors: VectorSet, results: Results) -> str:
    columns = [(goal, mode) for mode in ("batch", "single") for goal in GOALS]
    rows = [
        [
            name,
            *(figure(fastest(result.points, *column)) for column in columns),
            figure(result.seconds),
            figure(result.size / 1e6),
        ]
        for name, result in results.items()
    ]
    header = ["µs a query", *(f"{mode}, {goal}" for goal, mode in columns), "build, CPU s", "MB"]
    if not {"Vedute", "SymphonyQG"} <= set(results):
        return table(title(vectors), header, rows)
    ours, graph = results["Vedute"], results["SymphonyQG"]
    usual = [point for result in results.values() for point in result.points if point.family in ("faiss", "hnswlib")]

    def against(points: list[Point], mode: str, own: str = "") -> list[str]:
        return [ratio(fastest(points, goal, mode), fastest(ours.points, goal, own or mode)) for goal in GOALS]

    ratios = [
        ["batch, against the best of faiss and hnswlib", *against(usual, "batch")],
        ["batch, against SymphonyQG", *against(graph.points, "batch")],
        ["single, against the best of faiss and hnswlib", *against(usual, "single")],
        ["single, against SymphonyQG", *against(graph.points, "single")],
        ["two threads against one", *against(ours.points, "batch", "paired")],
    ]
    return (
        table(title(vectors), header, rows)
        + "\n"
        + table("Vedute's speed", ["", *(f"recall {goal}" for goal in GOALS)], ratios)
        + "\n"
        + f"Of SymphonyQG's size: {ours.size / graph.size:.3f}. Of its build time: {ours.seconds / graph.seconds:.3f}. "
        + "".join(
            f"Effort 1 gives recall {p.recall:.4f} in {figure(p.batch)} µs.\n"
            for p in ours.points
            if p.effort == 1 and not p.goal
        )
    )


def upkeep(vectors: VectorSet, times: dict[str, float]) -> str:
    return table(f"Upkeep: {title(vectors)}", ["", "ms"], ([step, figure(taken)] for step, taken in times.items()))


def table_3(vectors: VectorSet, rows: list[poster.Row]) -> str:
    def best(family: str) -> float | None:
        return min((row.single for row in rows if row.family == family and row.scores[0] >= poster.GOAL), default=None)

    lines = [
        [row.name, f"{row.effort:.3g}", *(f"{100 * r:.1f}" for r in row.scores), figure(row.single)] for row in rows
    ]
    adaptive = [row.single for row in rows if row.name == "BoI adaptive" and row.scores[0] >= poster.GOAL]
    return table(
        f"The poster's Table 3: {title(vectors)}", ["", "effort", "R=1", "R=10", "R=100", "µs a query"], lines
    ) + (
        "\n"
        f"At R@1 of {poster.GOAL}, Vedute is {ratio(min(adaptive, default=None), best('Vedute'))} as fast as the "
        f"published form, and {ratio(best('FLANN'), best('Vedute'))} as fast as FLANN.\n"
    )


def table_2(rows: list[poster.Row]) -> str:
    lines = [[row.name, f"{100 * row.scores[0]:.2f}", figure(row.single)] for row in rows]
    return table("The poster's Table 2: Holidays", ["", "mAP", "µs a query"], lines)


def frontier(points: list[Point]) -> list[Point]:
    """The points that no other beats in both recall and speed, by recall."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: -point.recall):
        if 0.85 < point.recall < 0.9995 and (not kept or point.batch < kept[-1].batch):
            kept.append(point)
    return kept[::-1]


def plot(vectors: VectorSet, results: Results, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    drawing = Figure(figsize=(8, 4.2), layout="constrained")
    axes = drawing.subplots()
    for name, result in results.items():
        if points := frontier(result.points):
            ours = name.startswith("Vedute")
            recalls, speeds = [point.recall for point in points], [1e6 / point.batch for point in points]
            axes.plot(recalls, speeds, marker="o", markersize=3, linewidth=2.2 if ours else 1.2, label=name)
    axes.set(
        xscale="logit", yscale="log", xlabel="10-recall@10", ylabel="queries a second, one thread", title=title(vectors)
    )
    ticks = [0.9, 0.95, 0.98, 0.99, 0.995]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set_yticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3, which="both")
    drawing.legend(loc="outside right upper", frameon=False)
    drawing.savefig(path, dpi=100)
