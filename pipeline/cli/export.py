from pathlib import Path

import click

from . import _options


@click.command()
@_options.run_name
@click.option(
    "--format", "kind", type=click.Choice(["jsonl", "csv"]),
    help="By default csv for a file that ends in .csv, and otherwise jsonl.",
)  # fmt: skip
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="By default, standard output.")
def export(run_name: str | None, kind: str | None, out: Path | None) -> None:
    """Print a run's trials, one JSON line or CSV row each."""
    from ..reports.destination import destination
    from ..reports.export import json_line, trial_records, trial_table
    from ..reports.spreadsheet import write_csv
    from ..store.browsing import Browsable
    from ..store.store import Store

    if out and out.suffix.lower() in (".xlsx", ".xls"):
        raise click.UsageError("export writes no workbook; end --out in .csv, which Excel opens")
    store = Store()
    store.db.execute("BEGIN")  # one view of a run that may still be going
    results = Browsable(store.db, store.find(run_name))
    if kind == "csv" or (kind is None and out and out.suffix.lower() == ".csv"):
        with destination(out, "utf-8-sig") as stream:  # Excel needs the mark to see UTF-8
            write_csv(stream, *trial_table(results))
    else:
        with destination(out) as stream:
            stream.buffer.writelines(map(json_line, trial_records(results)))
    store.close()
