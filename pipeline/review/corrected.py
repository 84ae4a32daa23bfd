"""Pass rates corrected for the judge's errors, from the labels that form a random sample.

Being drawn once does not make a label random for ever. Outputs that stay the same between runs, and rows
that people do not skip, tend to be the easy ones. So the sample is worked out afresh for each run: it is the
start of the run's own random order, as far as nearly all of it has labels.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...schemas.outcome import FAIL, PASS
from ...schemas.review import WHOLE, CorrectedRate, Label
from ..aggregator.scopes import column_of
from ..statistics.correction import corrected_rate
from ..statistics.intervals import Interval
from ..store.labels import Labelled
from ..store.results import Results
from .items import Item
from .lottery import ticket_number, tickets

MIN_LABELS = 10
MOST_GAPS = 0.1


class Slot(NamedTuple):
    """One place in the random order."""

    number: float
    judge_passed: bool
    consensus: Label | None = None
    drawn: bool = False


@dataclass
class _Group:
    verdicts: Counter[bool] = field(default_factory=Counter)
    slots: list[Slot] = field(default_factory=list)


Said = dict[tuple[str, str], dict[tuple[str, float], tuple[Label | None, bool]]]
"""By target and scorer, then by dataset and ticket number: the consensus, and whether it was drawn."""


def note_label(said: Said, item: Item, labelled: Labelled) -> None:
    place = (item.dataset, ticket_number(item.case.id, item.trial.repeat))
    said.setdefault((item.trial.target, item.scorer), {})[place] = (labelled.consensus(), labelled.drawn)


def corrected_rates(results: Results, said: Said) -> list[CorrectedRate]:
    """For each target and scorer with drawn labels: over all datasets, and over each if there are several."""
    said = {key: labels for key, labels in said.items() if any(drawn for _, drawn in labels.values())}
    if not said:
        return []
    groups = _groups(results, said)
    rates: list[CorrectedRate] = []
    repeated = results.run.spec.suite.repeats > 1
    for target, scorer in sorted(said):
        parts = {key[2]: groups[key] for key in sorted(groups) if key[:2] == (target, scorer)}
        scopes = [(None, list(parts.values()))] if parts else []
        scopes += [(dataset, [group]) for dataset, group in parts.items() if len(parts) > 1]
        for dataset, within in scopes:
            verdicts = sum((group.verdicts for group in within), Counter[bool]())
            slots = [slot for group in within for slot in group.slots]
            rates.append(estimated_rate(target, scorer, dataset, verdicts, slots, repeated=repeated))
    return rates


def _groups(results: Results, said: Said) -> dict[tuple[str, str, str], _Group]:
    """By target, scorer and dataset."""
    last = max(number for labels in said.values() for (_, number), (_, drawn) in labels.items() if drawn)
    numbers = {(one.position, one.repeat): one.number for one in tickets(results) if one.number <= last}
    early = {position for position, _ in numbers}
    groups: defaultdict[tuple[str, str, str], _Group] = defaultdict(_Group)
    for table in results.tables():
        rows = [(row, position) for row, position in enumerate(table.positions) if position in early]
        for (target, scorer), labels in said.items():
            group = groups[target, scorer, table.dataset]
            for repeat, trials in enumerate(table.targets.get(target, ())):
                statuses = (trials if scorer == WHOLE else column_of(trials, scorer)).statuses
                group.verdicts.update({True: statuses.count(PASS), False: statuses.count(FAIL)})
                for row, position in rows:
                    if (number := numbers.get((position, repeat))) is not None and statuses[row] in (
                        PASS,
                        FAIL,
                    ):
                        label = labels.get((table.dataset, number), (None, False))
                        group.slots.append(Slot(number, statuses[row] == PASS, *label))
    return {key: group for key, group in groups.items() if group.verdicts.total()}


def random_sample(slots: Iterable[Slot]) -> list[Slot]:
    """The longest start of the order that has few gaps, and ends on a label that was drawn."""
    ordered = sorted(slots, key=lambda slot: slot[:2])
    end = gaps = 0
    for length, slot in enumerate(ordered, 1):
        gaps += slot.consensus is None
        if slot.consensus and slot.drawn and gaps <= MOST_GAPS * length:
            end = length
    return ordered[:end]


def estimated_rate(
    target: str,
    scorer: str,
    dataset: str | None,
    verdicts: Counter[bool],
    slots: list[Slot],
    *,
    repeated: bool,
) -> CorrectedRate:
    """From the judge's verdicts on everything, and the start of the random order."""
    sample = random_sample(slots)
    known = Counter((slot.judge_passed, slot.consensus == "pass") for slot in sample if slot.consensus)
    gaps = [slot.judge_passed for slot in sample if not slot.consensus]
    found = CorrectedRate(
        target=target,
        scorer=scorer,
        dataset=dataset,
        judged_rate=verdicts[True] / verdicts.total(),
        labels=known.total(),
        gaps=len(gaps),
    )
    estimate, worst, best = (
        corrected_rate((verdicts[True], verdicts[False]), known + Counter(guesses))
        for guesses in ([], [(passed, False) for passed in gaps], [(passed, True) for passed in gaps])
    )
    if not (estimate and worst and best) or known.total() < min(MIN_LABELS, verdicts.total()):
        found.withheld = (
            f"it needs {MIN_LABELS} labels from the start of this run's random order, with few gaps;"
            " `evalfleet review` writes the missing rows"
        )
        return found
    found.rate, found.interval = estimate.rate, _span(estimate.interval, worst.interval, best.interval)
    if not repeated:
        found.population_interval = _span(*(rate.population_interval for rate in (estimate, worst, best)))
    return found


def _span(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)
