from pathlib import Path

import click

from . import _options


@click.command()
@_options.run_name
@click.option(
    "--to", "dataset", required=True, metavar="DATASET", help="The suite's name for a .jsonl dataset."
)
@click.option(
    "--suite", type=click.Path(path_type=Path), help="The suite that has the dataset.  [default: the run's]"
)
@click.option(
    "--agree", type=click.IntRange(1), default=1, metavar="N", show_default=True,
    help="How many people must have rejected an output. Use 2 for a golden set.",
)  # fmt: skip
@click.option("--ungated", is_flag=True, help="Add the cases even if no gate would fail on them.")
@click.option("--dry-run", is_flag=True, help="Check everything, and write nothing.")
@_options.as_json
def promote(
    run_name: str | None,
    dataset: str,
    suite: Path | None,
    agree: int,
    ungated: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add the cases whose outputs people rejected to an adversarial or golden dataset."""
    import orjson

    from ...schemas.errors import InputError
    from ...schemas.run import RunSpec
    from ...workers.permissions import Permissions
    from ...workers.plan import Plan
    from ..reports.wording import one_line
    from ..review.items import Items
    from ..review.promoting import Destination
    from ..scheduler.preparing import ready_suite_file
    from ..store.store import Store
    from ._driving import stdout_reserved

    store = Store()
    run = store.find(run_name)
    items = Items(store.results(run))
    if not any(items.labelled()):
        raise InputError(
            f"no output of run {run.id} has a label; start with `evalfleet review {run.id} --out FILE`"
        )
    file = ready_suite_file(suite or Path(run.suite_path))
    with stdout_reserved(), file.locating():
        plan = Plan(RunSpec(suite=file.suite), Permissions.own(file.folder))
        destination = Destination(plan, file.folder, dataset)
        done = destination.promote(items, agree=agree, ungated=ungated, dry_run=dry_run)
    if as_json:
        click.echo(orjson.dumps({"run_id": run.id, "path": str(destination.path), **vars(done)}))
        return
    left_out = f"{done.duplicates} duplicates, {done.too_few_labels} with too few labels"
    verb = "Would add" if dry_run else "Added"
    click.echo(one_line(f"{verb} {len(done.added)} cases to {destination.path}. Left out: {left_out}."))
    if done.same_answer_only:
        fix = "give them an `expected` or scorers of their own"
        click.echo(f"{done.same_answer_only} of them fail only on the very same answer; {fix}.")
