"""Joins a suite's labels with one run's verdicts."""

from collections import defaultdict
from dataclasses import dataclass, field

from ...schemas.review import WHOLE, Reviewed, ReviewEvidence
from ...schemas.trial import Score
from ..store.labels import Labelled
from ..store.results import Results
from .agreement import FINAL, Rated, Verdict, judge_agreements
from .corrected import Said, corrected_rates, note_label
from .items import Item, Items, required_scorers


@dataclass
class Joined:
    """It holds no output."""

    rated: defaultdict[str, dict[str, Rated]] = field(default_factory=lambda: defaultdict(dict))
    """By scorer and item. An output that several trials share is one piece of evidence."""
    reviewed: list[Reviewed] = field(default_factory=list)
    said: Said = field(default_factory=dict)


def evidence_of(results: Results, labels: dict[str, Labelled]) -> ReviewEvidence:
    joined = join(results, labels)
    return ReviewEvidence(
        items=sum(map(len, joined.rated.values())),
        judges=[
            agreement
            for scorer, rated in sorted(joined.rated.items())
            for agreement in judge_agreements(scorer, list(rated.values()))
        ],
        corrected=corrected_rates(results, joined.said),
        reviewed=joined.reviewed,
    )


def join(results: Results, labels: dict[str, Labelled]) -> Joined:
    joined = Joined()
    for items in Items(results).of_labelled_cases(labels):
        found = {scorer: labels[item.id] for scorer, item in items.items() if item.id in labels}
        # A crash fails with no judge asked, and would flatter the judge's agreement.
        ids = {scorer: items[scorer].id for scorer in found if not items[scorer].trial.output.crash}
        for scorer, item in ids.items():
            joined.rated[items[scorer].scorer].setdefault(item, _rated(items[scorer], found[scorer]))
        for scorer, labelled in found.items():
            if not items[scorer].game:  # it has no pass rate to correct
                note_label(joined.said, items[scorer], labelled)
        if found:
            whole = items[WHOLE]
            statuses: dict[str, str] = {name: score.status for name, score in whole.trial.scores.items()}
            joined.reviewed.append(
                Reviewed(
                    dataset=whole.dataset,
                    tags=tuple(whole.case.tags),
                    target=whole.trial.target,
                    statuses=statuses | {WHOLE: whole.trial.status},
                    items=ids,
                    consensus={name: found[name].consensus() if name in found else None for name in items},
                    required=required_scorers(items),
                )
            )
    return joined


def verdict_in(score: Score) -> Verdict:
    label = score.status if score.status in ("pass", "fail") else None
    return Verdict(label, score.confidence, score.cost_usd, score.reason)


def _rated(item: Item, labelled: Labelled) -> Rated:
    score = item.score
    verdicts = {FINAL: verdict_in(score)}
    verdicts |= {own.tier: verdict_in(own) for own in (score.cheap, score.spare, score) if own and own.tier}
    other_criteria = labelled.criteria != {item.offer().criteria}
    labels: dict[str, str] = dict(labelled.labels)
    return Rated(
        item.id, item.case.id, labels, labelled.consensus(), verdicts, labelled.cause, other_criteria
    )
