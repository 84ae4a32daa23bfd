"""Agreement figures from rated items, whether they come from a run or from a plain file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple, get_args

from ...schemas.calibration import Disagreement, Escalation, PairAgreement, PeopleAgreement, ScorerCalibration
from ...schemas.review import Cause, JudgeAgreement, Reading
from ..statistics.agreement import cohen_kappa, fleiss_kappa, krippendorff_alpha

MIN_ITEMS = 20
"""Below this a kappa gets no reading and decides no gate."""
CLEAR_RUBRIC, FIT_TO_GATE, FIT_WITH_PEOPLE = 0.6, 0.7, 0.5
ROUNDING = 1e-12
FINAL = "final"
_ESCALATED = {"cheap only": (), "escalate low": ("low",), "escalate low and medium": ("low", "medium")}

Table = Counter[tuple[str, str]]


class Verdict(NamedTuple):
    label: str | None
    """None if the judge was asked and gave none that could be read."""
    confidence: str | None = None
    cost_usd: float | None = None
    reason: str = ""


@dataclass
class Rated:
    id: str
    case_id: str
    labels: dict[str, str]
    consensus: str | None
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """By tier. A judge that was not asked is absent."""
    cause: Cause | None = None
    under_other_criteria: bool = False


def calibrate_scorer(scorer: str, rated: Sequence[Rated]) -> ScorerCalibration:
    settled = [item for item in rated if item.consensus is not None]
    disagreements = list(_disagreements(scorer, settled))
    causes = Counter(found.cause or "unsorted" for found in disagreements)
    return ScorerCalibration(
        scorer=scorer,
        items=len(rated),
        split=len(rated) - len(settled),
        under_other_criteria=sum(item.under_other_criteria for item in rated),
        people=people_agreement(rated),
        judges=judge_agreements(scorer, rated),
        escalation=escalations(settled),
        disagreements=disagreements,
        causes={cause: causes[cause] for cause in (*get_args(Cause), "unsorted")},
    )


def people_agreement(rated: Sequence[Rated]) -> PeopleAgreement:
    tables: dict[tuple[str, str], Table] = {}
    for item in rated:
        for first, second in combinations(sorted(item.labels), 2):
            tables.setdefault((first, second), Counter())[item.labels[first], item.labels[second]] += 1
    shared: Counter[tuple[str | None, ...]] = Counter(
        tuple(item.labels.values()) for item in rated if len(item.labels) > 1
    )
    alpha = krippendorff_alpha(shared)
    return PeopleAgreement(
        names=sorted({name for item in rated for name in item.labels}),
        items=shared.total(),
        pairs=[PairAgreement(first=a, second=b, **_figures(tables[a, b])) for a, b in sorted(tables)],
        fleiss=fleiss_kappa(shared),
        krippendorff=alpha,
        rubric_unclear=None if alpha is None else alpha < CLEAR_RUBRIC - ROUNDING,
    )


def judge_agreements(scorer: str, rated: Sequence[Rated]) -> list[JudgeAgreement]:
    tiers = sorted({tier for item in rated for tier in item.verdicts}, key=lambda tier: (tier == FINAL, tier))
    return [
        judge_agreement(
            scorer,
            tier,
            [(item.consensus, item.verdicts[tier].label) for item in rated if tier in item.verdicts],
        )
        for tier in tiers
    ]


def judge_agreement(scorer: str, tier: str, pairs: Iterable[tuple[str | None, str | None]]) -> JudgeAgreement:
    """From each item's consensus and verdict."""
    settled = [(people, judge) for people, judge in pairs if people is not None]
    table = Counter((people, judge) for people, judge in settled if judge is not None)
    labels = sorted({label for pair in table for label in pair})
    figures = _figures(table)
    return JudgeAgreement(
        scorer=scorer,
        tier=tier,
        without_verdict=len(settled) - table.total(),
        confusion={people: {judge: table[people, judge] for judge in labels} for people in labels},
        reading=_reading(table, figures["kappa"]),
        **figures,
    )


def escalations(settled: Sequence[Rated]) -> list[Escalation]:
    """What each setting would have cost and decided on these items. Empty without both tiers."""
    if not {"cheap", "strong"} <= {tier for item in settled for tier in item.verdicts}:
        return []
    knows_confidence = any(item.verdicts.get("cheap", Verdict(None)).confidence for item in settled)
    settings = [name for name, levels in _ESCALATED.items() if knows_confidence or not levels]
    return [_escalation(setting, settled) for setting in (*settings, "strong only")]


def _escalation(setting: str, settled: Sequence[Rated]) -> Escalation:
    routes = [_route(setting, item.verdicts.get("cheap")) for item in settled]
    row = Escalation(
        setting=setting, items=len(settled), escalated=sum("strong" in route for route in routes)
    )
    asked = [[item.verdicts.get(tier) for tier in route] for item, route in zip(settled, routes, strict=True)]
    row.missing = sum(None in verdicts for verdicts in asked)
    if row.missing:  # the items that both judges saw are mostly the doubtful ones, and would mislead
        return row
    table = Counter(
        (str(item.consensus), last.label)
        for item, (*_, last) in zip(settled, asked, strict=True)
        if last and last.label is not None
    )
    costs = [verdict.cost_usd for verdicts in asked for verdict in verdicts if verdict]
    cost = None if None in costs else 1000 * sum(filter(None, costs)) / len(settled)
    return row.model_copy(update=_figures(table) | {"cost_per_1000_usd": cost})


def _route(setting: str, cheap: Verdict | None) -> tuple[str, ...]:
    if setting not in _ESCALATED:
        return ("strong",)
    levels = _ESCALATED[setting]
    unsure = levels and cheap and (cheap.label is None or cheap.confidence in levels)
    return ("cheap", "strong") if unsure else ("cheap",)


def _disagreements(scorer: str, settled: Sequence[Rated]) -> Iterator[Disagreement]:
    for item in settled:
        for tier in [FINAL] if FINAL in item.verdicts else item.verdicts:
            verdict = item.verdicts[tier]
            if item.consensus is not None and verdict.label is not None and verdict.label != item.consensus:
                yield Disagreement(
                    item=item.id,
                    scorer=scorer,
                    case_id=item.case_id,
                    people=item.consensus,
                    labels=dict(sorted(item.labels.items())),
                    tier=tier,
                    judge=verdict.label,
                    reason=verdict.reason,
                    cause=item.cause,
                )


def _figures(table: Table) -> dict[str, Any]:
    if kappa := cohen_kappa(table):
        return kappa._asdict()
    return {"items": table.total(), "agreed": table.total(), "kappa": None, "interval": None}


def _reading(table: Table, kappa: float | None) -> Reading:
    # Where people gave one label only, kappa is 0 however good the judge is.
    if kappa is None or table.total() < MIN_ITEMS or len({people for people, _ in table}) < 2:
        return "too few labels"
    if kappa >= FIT_TO_GATE - ROUNDING:
        return "fit to gate"
    return "send unsure verdicts to people" if kappa >= FIT_WITH_PEOPLE - ROUNDING else "unfit"
