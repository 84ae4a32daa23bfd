from pathlib import Path

import click

from . import _options

_BY_ENDING = {".md": "markdown", ".markdown": "markdown", ".xml": "junit"}


@click.command()
@_options.run_name
@click.option(
    "--format", "kind", type=click.Choice(["html", "markdown", "junit"]),
    help="By default it follows the file's ending, and is otherwise html.",
)  # fmt: skip
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="By default, standard output.")
def report(run_name: str | None, kind: str | None, out: Path | None) -> None:
    """Write a run's report: one HTML file, Markdown for a pull request, or JUnit XML.

    The exit code is 0 whatever the run's verdict.
    """
    from ..reports.destination import destination
    from ..reports.overview import Overview, summary_of
    from ..store.browsing import Browsable
    from ..store.store import Store

    store = Store()
    store.db.execute("BEGIN")  # one view of a run that may still be going
    results = Browsable(store.db, store.find(run_name))
    summary = summary_of(store, results)
    match kind or _BY_ENDING.get(out.suffix.lower() if out else ""):
        case "markdown":
            from ..reports.markdown import markdown_report

            pieces = [markdown_report(Overview(summary, results.run.spec))]
        case "junit":
            from ..reports.junit import junit_report

            pieces = junit_report(results, summary)
        case _:
            from ..reports.html import html_report

            pieces = [html_report(results, summary)]
    with destination(out) as stream:
        stream.writelines(pieces)
    store.close()
