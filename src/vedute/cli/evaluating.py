"""`vedute evaluate`, and the findings of `vedute info --check`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedute.cli import options
from vedute.cli.options import Summary
from vedute.cli.output import counted, plain, print_json, print_table, progress, say
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import UsageError

if TYPE_CHECKING:
    from vedute.atlas import Landmark
    from vedute.evaluation import Scores
    from vedute.gallery import Gallery, Info

LISTED = 40  # findings of each kind in a table


def evaluate(
    queries: Annotated[
        Path,
        typer.Argument(
            metavar="QUERIES.csv",
            help="file,landmark and perhaps city,country,suite (no landmark: none), or a Google Landmarks v2 solution.",
        ),
    ],
    gallery: options.GalleryOption = None,
    no_atlas: options.NoAtlas = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write curves and mistakes.")] = None,
    format: options.SummaryOption = Summary.TABLE,
    min_confidence: options.MinConfidence = DEFAULT_CONFIDENCE,
    thorough: options.Thorough = False,
    ignore_gps: options.IgnoreGps = False,
    classifier: options.Classifier = None,
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Google Landmarks v2: where the test photos are.")
    ] = None,
    submission: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Google Landmarks v2: also write the submission.")
    ] = None,
) -> None:
    """Score the recognition of photos whose landmarks you know."""
    from vedute.evaluation import Evaluator, gldv2, mistakes, read_queries, score_suites

    options.check_output(report, "--report", (".html", ".htm"))
    options.check_output(submission, "--submission", (".csv",))
    solution = gldv2.is_solution(queries)
    if not solution and (photos or submission):
        raise UsageError("--photos and --submission go with a Google Landmarks v2 solution (id,landmarks,Usage)")
    with options.opened(gallery) as known:
        challenge = gldv2.Challenge(queries, photos, known, submission) if solution else None
        asked = challenge.queries if challenge else read_queries(queries)
        atlas = not (no_atlas or solution)
        evaluator = Evaluator(
            known,
            atlas=atlas,
            min_confidence=min_confidence,
            thorough=thorough,
            use_gps=not ignore_gps,
            classifier=classifier,
        )
        outcomes = []
        with progress("Evaluating") as advance:
            for outcome in evaluator.ask_many(asked):
                if outcome.error:
                    say(f"{plain(outcome.query.photo)}: {outcome.error}")
                outcomes.append(outcome)
                advance(len(outcomes), len(asked))
        scored = challenge.scored(outcomes) if challenge else outcomes
        _print_scores(score_suites(scored), format)
        if leaked := sum(outcome.in_gallery for outcome in scored):
            say(f"Also references in the gallery, which flatters the scores: {counted(leaked, 'photo')}.")
        if unknown := mistakes.unknown_labels(scored):
            listed = "; ".join(unknown[:3] + ["…"] * (len(unknown) > 3))
            say(f"Not known, so their photos count as strangers: {counted(len(unknown), 'label')} ({listed}).")
        if challenge and submission:
            challenge.write_submission(outcomes, submission)
            say(f"The submission is in {plain(submission)}.")
        if report:
            from vedute.evaluation.report import write_report

            sources = ["the atlas"] * atlas + ([f"the gallery {gallery.resolve().name}"] if gallery else [])
            write_report(scored, report, known, min_confidence, f"{queries.name}, with {' and '.join(sources)}")
            say(f"The report is in {plain(report)}.")
    raise typer.Exit(int(any(outcome.error for outcome in outcomes)))


def _print_scores(suites: dict[str, "Scores"], format: Summary) -> None:
    from vedute.evaluation.scores import COUNTS, MEASURES, OVERALL

    if format is Summary.JSON:
        named = {suite: asdict(scores) for suite, scores in suites.items()}
        print_json({OVERALL: named.pop(OVERALL), "suites": named})
        return
    rows = [
        ["  " * heading.islower() + heading, *(f"{getattr(scores, key):,}" for scores in suites.values())]
        for key, heading in COUNTS.items()
    ]
    for key, (heading, _) in MEASURES.items():
        values = [getattr(scores, key) for scores in suites.values()]
        rows.append([heading, *("-" if value is None else f"{value:.3f}" for value in values)])
    print_table(["", *suites], rows)


def print_check(gallery: "Gallery", facts: "Info", format: Summary) -> None:
    from vedute.evaluation.audit import audit

    with progress("Checking") as advance:
        found = audit(gallery, advance)
    if format is Summary.JSON:
        print_json(asdict(facts) | found.to_dict())
        return
    print(f"Checked {counted(facts.photos, 'photo')} of {counted(facts.landmarks, 'landmark')}.\n")
    print(f"References that look mislabelled: {len(found.misfits) or 'none'}")
    if found.misfits:
        rows = [
            (m.reference.origin, _named(m.reference.landmark), f"{m.own:.2f}")
            + ((_named(m.looks_like), f"{m.likeness:.2f}") if m.looks_like else ("(no landmark here)", ""))
            for m in found.misfits[:LISTED]
        ]
        print_table(("Photo", "Labelled", "Likeness", "Looks like", "Likeness"), rows)
    print(f"\nLandmarks that look like the same one: {len(found.doubles) or 'none'}")
    if found.doubles:
        pairs = [(_named(d.first), _named(d.second), f"{d.likeness:.2f}") for d in found.doubles[:LISTED]]
        print_table(("Landmark", "Looks like", "Likeness"), pairs)
    if max(len(found.misfits), len(found.doubles)) > LISTED:
        print(f"\nEach list shows its likeliest {LISTED}: --format json gives all.")
    if found.misfits or found.doubles:
        say("\nLook at them first. To correct a label, `vedute remove` the photo, then `vedute add` it rightly.")


def _named(landmark: "Landmark") -> str:
    return f"{landmark.name}, {landmark.city}" if landmark.city else landmark.name
