from pathlib import Path
from typing import Any

import click

from . import _options


@click.command()
@click.argument("names", metavar="[RUN | FILE...]", nargs=-1)
@click.option(
    "--out", type=click.Path(path_type=Path), help="Write a blind sheet to this .xlsx or .csv file."
)
@click.option("--read", is_flag=True, help="Read labels, or sorted disagreements, from the FILEs.")
@click.option("--forget", metavar="NAME", help="Delete this person's labels on the run's suite.")
@click.option("--by", "person", metavar="NAME", help="Whose sheet it is.")
@click.option(
    "--size", type=click.IntRange(0), default=100, metavar="N", show_default=True,
    help="Items in the random sample, counting those with labels.",
)  # fmt: skip
@click.option("--all", "everything", is_flag=True, help="Every item, in place of a sample.")
@click.option(
    "--unsure", type=click.IntRange(0), default=50, metavar="N", show_default=True,
    help="Most verdicts of low confidence to add.",
)  # fmt: skip
@click.option("--dataset", metavar="NAME", help="Only this dataset.")
@click.option("--tag", metavar="TAG", help="Only cases with this tag. They correct no pass rate.")
@click.option("--target", metavar="NAME", help="Only this target.")
@click.option("--scorer", metavar="NAME", help="Only this judged scorer.")
@click.option("--encoding", default="utf-8", metavar="NAME", show_default=True, help="Of the FILEs.")
@_options.as_json
def review(
    names: tuple[str, ...],
    out: Path | None,
    read: bool,
    forget: str | None,
    everything: bool,
    encoding: str,
    as_json: bool,
    **wanted: Any,
) -> None:
    """Write a blind sheet of a run's outputs for people to label, or read their labels back.

    \b
    evalfleet review --out sheet.xlsx
    evalfleet review --read first.xlsx second.csv
    """
    import orjson

    from ..reports.wording import one_line

    if sum(map(bool, (out, read, forget))) != 1:
        raise click.UsageError("give one of --out FILE, --read FILE... and --forget NAME")
    if not names if read else len(names) > 1:
        raise click.UsageError("--read takes one file or more; --out and --forget take at most one run")
    if read:
        facts, message = _read(names, wanted["person"], encoding)
    elif out:
        facts, message = _write(next(iter(names), None), out, wanted | ({"size": None} if everything else {}))
    else:
        facts, message = _forget(next(iter(names), None), forget or "")
    click.echo(orjson.dumps(facts) if as_json else one_line(message))


def _write(run_name: str | None, out: Path, wanted: dict[str, Any]) -> tuple[object, str]:
    from collections import Counter

    from ..reports.spreadsheet import check_new_sheet
    from ..review.picking import Wanted, pick_items
    from ..review.sheets import write_review_sheet
    from ..store.store import Store

    check_new_sheet(out)
    store = Store()
    results = store.results(store.find(run_name))
    picks = pick_items(results, Wanted(**wanted))
    kinds = dict(sorted(Counter(pick.why for pick in picks).items()))
    facts = {"run_id": results.run.id, "rows": len(picks), "kinds": kinds}
    if not picks:
        return (
            facts,
            "Nothing needs a label, so no sheet was written. Raise --size, or name a person with --by.",
        )
    write_review_sheet(results, picks, out, wanted["person"] or "")
    return facts, (
        f"Wrote {len(picks)} rows to {out} ({', '.join(f'{n} {why}' for why, n in kinds.items())})."
        " Give each person a copy to fill in from the top, with pass or fail as the label."
        " Then: evalfleet review --read FILE..."
    )


def _read(files: tuple[str, ...], person: str | None, encoding: str) -> tuple[object, str]:
    from collections import Counter

    from ..review.returns import read_back
    from ..store.labels import Labels
    from ..store.store import Store

    got = read_back(Labels(Store().db), list(map(Path, files)), person, encoding)
    people = dict(sorted(Counter(name for _, name in got.labels).items()))
    parts = [f"{n} labels by {name}" for name, n in people.items()]
    parts += [f"{len(got.causes)} sorted disagreements"] if got.causes else []
    facts = {"labels": people, "causes": len(got.causes), "blank": got.blank, "replaced": got.replaced}
    return facts, (
        f"Read {', '.join(parts)}; {got.blank} rows were blank, and {got.replaced} earlier labels changed."
        " `evalfleet calibrate` shows agreement, and `evalfleet resume` decides a run's gates again."
    )


def _forget(run_name: str | None, person: str) -> tuple[object, str]:
    from ...schemas.errors import InputError
    from ..store.labels import Labels
    from ..store.store import Store

    store = Store()
    suite = store.find(run_name).spec.suite.name
    if not (count := Labels(store.db).forget(suite, person)):
        raise InputError(f"'{person}' has no label on {suite}; `evalfleet calibrate` lists who has")
    return {"forgotten": count}, f"Deleted {count} labels by {person} on {suite}."
