from pathlib import Path

import click


@click.group("import")
def import_() -> None:
    """Turn another tool's configuration into a suite."""


@import_.command()
@click.argument("config", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    metavar="SUITE",
    help="The suite to write. Its cases go beside it.",
)
@click.option(
    "--judge", metavar="MODEL", help="Grades every rubric, in place of the configuration's graders."
)
def promptfoo(config: Path, out: Path, judge: str | None) -> None:
    """Import a promptfoo configuration and its test files.

    What cannot be carried over is listed, and the exit code is then 2.
    """
    import shlex

    from ...schemas.errors import InputError
    from ..importers.promptfoo import import_promptfoo
    from ..reports.wording import one_line

    imported = import_promptfoo(config, out, judge)
    files = ", ".join(map(str, imported.files))
    click.echo(one_line(f"Wrote {files}. Cases: {imported.cases:,}. Targets: {imported.targets:,}."))
    for note in imported.notes:
        click.echo(one_line(f"Note: {note}"))
    for loss in imported.losses:
        click.echo(one_line(f"Not imported: {loss}"), err=True)
    if imported.losses:
        raise InputError(
            f"{len(imported.losses):,} not imported. A case that lost anything has a `todo` scorer, "
            "and cannot pass until you replace or remove it"
        )
    click.echo(one_line(f"Next: evalfleet run {shlex.quote(str(out))}"))
