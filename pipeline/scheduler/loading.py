"""Reads a run's cases, and finds every mistake in them before any call is made."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.dataset import is_sampled
from ...schemas.errors import FieldError, InputError, choices
from ...schemas.run import Selection
from ...schemas.validation import at
from ...schemas.work import Job, Profile
from ...workers.kinds import scorer_kinds
from ...workers.plan import Plan
from ...workers.steps import Steps
from ...workers.templates import fields_used
from ..datasets.cases import Row, read_cases
from ..store.intake import Entry
from .unmatched import UnmatchedGates, UnmatchedTags

_LENGTH_BOUNDS = (100, 500, 2000, 10_000)
_LENGTHS = ("under 100", "of 100 to 499", "of 500 to 1,999", "of 2,000 to 9,999", "of 10,000 or more")
_LENGTH_SEGMENTS = [f"input {length} characters" for length in _LENGTHS]
_MOST_SEGMENTS = 200  # of one field


def dataset_entries(plan: Plan, folder: Path) -> Iterator[Entry]:
    suite, selection = plan.spec.suite, plan.spec.selection
    gates, tags = UnmatchedGates(plan), UnmatchedTags(plan)
    values: dict[str, set[str]] = {field: set() for field in suite.segments}
    selected = scored = decided = False
    for name, dataset in suite.datasets.items():
        wanted = not selection.datasets or name in selection.datasets
        if dataset.sample and not wanted:  # too costly to draw only to match gates against
            gates.excuse(name)
            continue
        room, sampled = selection.limit or float("inf"), None
        file = f"the sample '{name}'" if dataset.sample else str(folder / dataset.path)
        for line, case, named in _rows(plan, name, folder):
            # Cases that are not selected are read only while they might yet match a gate or a --tag.
            if not (wanted and (room or tags.asked)) and not gates.could_match(name):
                break
            take = (
                wanted
                and room > 0
                and (not selection.tags or any(tag in selection.tags for tag in case.tags))
            )
            profile = case_profile(plan, name, case, f"{file}:{line}", rehearse=take)
            if sampled is (not profile.weight):
                problem = "only some cases have a sample's weight, stratum and masked"
                raise InputError(f"{file}:{line}: {problem}; move the others to a dataset of their own")
            sampled = bool(profile.weight)
            gates.see(profile)
            if wanted:
                tags.see(profile)
            for field, seen in values.items():
                seen.update(_segments_by(field, case))
                if len(seen) > _MOST_SEGMENTS:
                    problem = f"'{field}' has over {_MOST_SEGMENTS} values; split by a field with fewer"
                    raise FieldError(("segments",), problem)
            if take:
                room -= 1
                selected, scored = True, scored or bool(profile.scorers)
                decided = decided or profile.scorers != profile.pairwise
                yield Entry(profile, case, file, line, named)
    tags.refuse(selected=selected)
    gates.refuse()
    if (unseen := [field for field, seen in values.items() if not seen]) and selection == Selection():
        raise FieldError(("segments",), f"no case has the field '{unseen[0]}'; correct or remove it")
    if not scored:
        raise FieldError(("scorers",), f"no selected case has a scorer; {_scoring_fix(plan)}")
    if not decided:
        if suite.gates is None or any(gate.scorer is None for gate in suite.gates):
            fix = "add one such as {type: length, min: 1}, or gate only the comparison, with min_win_rate"
            raise FieldError(("scorers",), f"all are pairwise, so every trial would be an error; {fix}")
        plan.notices["@trials"] = "all scorers are pairwise, so every trial is an error"


def _rows(plan: Plan, name: str, folder: Path) -> Iterable[Row]:
    suite, selection, dataset = plan.spec.suite, plan.spec.selection, plan.spec.suite.datasets[name]
    uses = fields_used([suite.targets, suite.scorers]) | plan.shown_fields | set(suite.segments)
    if not (settings := dataset.sample):
        tags = {*selection.tags, *(gate.tag for gate in suite.gates or () if gate.tag)}
        tags.update(tag for step in plan.steps for tag in step.scorer.tags or ())
        return read_cases(dataset, folder, uses=uses, outputs=plan.output_fields, tags=tags)
    if selection.limit and not selection.tags:  # a sample's first cases would be only its first hours
        settings = settings.model_copy(update={"size": min(settings.size, selection.limit)})
    from ..sampling.dataset import drawn_rows

    with at("datasets", name, "sample"):
        rows, left_out = drawn_rows(settings, folder, uses=uses, outputs=plan.output_fields)
    if left_out:
        plan.notices[f"sample@{name}"] = f"the sample {name} leaves out: {left_out}"
    return rows


def _scoring_fix(plan: Plan) -> str:
    if not plan.steps:
        return f"add one with a `type`, and {choices('', scorer_kinds())}"
    names = ", ".join(step.name for step in plan.steps)
    return (
        f"widen the `datasets` or `tags` of {names}, or for unlabelled cases add one that needs no reference"
    )


def stored_entries(plan: Plan, jobs: Iterable[Job], run_id: str) -> Iterator[Entry]:
    for job in jobs:
        place = f"run {run_id}, case '{job.case.id}'"
        yield Entry(case_profile(plan, job.dataset, job.case, place, rehearse=True), job.case, run_id, 0)


def case_profile(plan: Plan, dataset: str, case: Case, place: str, *, rehearse: bool) -> Profile:
    try:
        steps = plan.steps_for(dataset, case)
        if rehearse:
            plan.rehearse(case, steps)
        profile = _profile(plan, dataset, case, steps)
        if not is_sampled(case):
            return profile
        from ..sampling.traffic import with_traffic

        return with_traffic(profile, case)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _profile(plan: Plan, dataset: str, case: Case, steps: Steps) -> Profile:
    segments = [_LENGTH_SEGMENTS[bisect(_LENGTH_BOUNDS, len(as_text(case.input or "")))]]
    for field in plan.spec.suite.segments:
        segments += _segments_by(field, case)
    return Profile(
        dataset,
        tuple(sorted(set(case.tags))),
        steps.names,
        tuple(segments),
        steps.judged_names,
        steps.pairwise_names,
    )


def _segments_by(field: str, case: Case) -> list[str]:
    """A list puts the case in a segment for each item."""
    value = case.fields.get(field)
    items = value if isinstance(value, list) else [value]
    return sorted({f"{field} = {as_text(item)[:100]}" for item in items if item not in (None, "")})
