import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import EXIT_CODES, _options

if TYPE_CHECKING:
    from ...schemas.calibration import Calibration


@click.command()
@_options.run_name
@click.option("--scorer", metavar="NAME", help="Only this scorer.")
@click.option(
    "--disagreements", "sheet", type=click.Path(path_type=Path), metavar="FILE",
    help="Write them to this .xlsx or .csv file, to be sorted by cause.",
)  # fmt: skip
@click.option("--ask", is_flag=True, help="Ask each judge about the labelled outputs that it has not seen.")
@click.option(
    "--flips", type=click.IntRange(2, 100), metavar="N", help="Judge stored outputs N times, uncached."
)
@click.option(
    "--size", type=click.IntRange(1), default=50, metavar="N", show_default=True, help="Outputs for --flips."
)
@click.option(
    "--labels", type=click.Path(path_type=Path), metavar="FILE", help="Use this plain file, not a run."
)
@click.option("--person", "people", multiple=True, metavar="COLUMN", help="A person's column in that file.")
@click.option("--judge", "judges", multiple=True, metavar="COLUMN", help="A judge's column in that file.")
@click.option("--encoding", default="utf-8", metavar="NAME", show_default=True, help="Of that file.")
@_options.budget
@_options.concurrency
@_options.as_json
def calibrate(
    labels: Path | None,
    people: tuple[str, ...],
    judges: tuple[str, ...],
    encoding: str,
    as_json: bool,
    **of_run: Any,
) -> None:
    """Show how well people agree with each other, and each judge with them.

    Only --ask and --flips make calls, and never to a target.
    """
    from ..reports.calibration import render_calibration
    from ..review.plain import calibrate_file

    if labels and any(of_run[name] for name in ("run_name", "scorer", "sheet", "ask", "flips")):
        raise click.UsageError(
            "RUN, --scorer, --disagreements, --ask and --flips need a run; leave out --labels"
        )
    if (people or judges) and not labels:
        raise click.UsageError("--person and --judge name columns of a file; add --labels FILE")
    found = calibrate_file(labels, people, judges, encoding) if labels else _of_run(**of_run)
    click.echo(found.model_dump_json(indent=2) if as_json else render_calibration(found))
    if found.stop_reason or any(flips.rate is None for flips in found.flips):
        sys.exit(EXIT_CODES["incomplete"])


def _of_run(
    run_name: str | None, sheet: Path | None, concurrency: int, budget_usd: float | None, **options: Any
) -> "Calibration":
    import uvloop

    from ..reports.spreadsheet import check_new_sheet
    from ..review.calibrating import calibrate_run
    from ..review.rejudging import Rejudger
    from ..review.sheets import write_disagreements
    from ..store.store import Store
    from ._driving import stdout_reserved

    if run_name and Path(run_name).is_file():
        raise click.UsageError(f"{run_name} is a file; put --labels in front of it")
    if sheet:
        check_new_sheet(sheet)
    store = Store()
    results = store.results(store.find(run_name))
    with stdout_reserved():
        rejudger = Rejudger(results.run, store.home, concurrency, budget_usd)
        found = uvloop.run(calibrate_run(results, rejudger, **options))
    if sheet:
        write_disagreements(results, [one for scorer in found.scorers for one in scorer.disagreements], sheet)
        click.echo("Fill in the sheet's `cause` column, then: evalfleet review --read FILE", err=True)
    return found
