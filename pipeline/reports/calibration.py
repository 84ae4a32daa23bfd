"""A calibration as text for a terminal."""

from collections.abc import Iterator, Sequence

from ...schemas.calibration import Calibration, Flips, ScorerCalibration
from ...schemas.review import CorrectedRate, JudgeAgreement
from ...schemas.summary import Interval
from .layout import heading, paragraphs, table
from .wording import dollars, one_line, percent, percent_range

_MOST_DISAGREEMENTS = 10


def render_calibration(calibration: Calibration) -> str:
    sections = [
        _opening(calibration),
        *(
            part(scorer)
            for scorer in calibration.scorers
            for part in (_people, _judges, _escalation, _disagreements)
        ),
        corrected_lines(calibration.corrected),
        _flips(calibration.flips),
        [f"{calibration.calls:,} judge calls, cost {dollars(calibration.cost_usd)}"]
        if calibration.calls
        else [],
    ]
    return paragraphs(sections)


def judge_lines(judges: Sequence[JudgeAgreement]) -> Iterator[str]:
    rows = [
        (_name(judge.scorer), judge.tier, _kappa(judge.kappa, judge.interval), f"{judge.agreed} of {judge.items}",
         judge.without_verdict, judge.reading)
        for judge in judges
    ]  # fmt: skip
    if rows:
        yield heading("Judges against people's consensus")
        yield from table([("", "", "kappa (95% interval)", "agree", "no verdict", "reading"), *rows])


def corrected_lines(rates: Sequence[CorrectedRate]) -> Iterator[str]:
    rows = [
        (rate.target, _name(rate.scorer), rate.dataset or "all cases", percent(rate.judged_rate),
         "withheld" if rate.withheld else percent(rate.rate), percent_range(rate.interval), rate.labels, rate.gaps)
        for rate in rates
    ]  # fmt: skip
    if rows:
        yield heading("Pass rate corrected by randomly drawn labels")
        yield from table([("", "", "", "judged", "corrected", "95% interval", "labels", "gaps"), *rows])
        yield from {f"  Withheld: {rate.withheld}." for rate in rates if rate.withheld}


def _name(scorer: str) -> str:
    return scorer or "whole output"


def _kappa(kappa: float | None, interval: Interval | None = None) -> str:
    if kappa is None:
        return "-"
    return f"{kappa:.3f}" + (" ({:.2f} to {:.2f})".format(*interval) if interval else "")


def _opening(calibration: Calibration) -> Iterator[str]:
    yield heading(f"Calibration of {calibration.source}")
    if calibration.stop_reason:
        yield f"Stopped: {one_line(calibration.stop_reason)}"
    if calibration.simulated:
        yield "SIMULATED: these verdicts or outputs are the simulator's, and say nothing of real models."


def _people(scorer: ScorerCalibration) -> Iterator[str]:
    people = scorer.people
    yield heading(f"{_name(scorer.scorer)}: {scorer.items} items labelled by {', '.join(people.names)}")
    if scorer.under_other_criteria:
        yield f"  {scorer.under_other_criteria} were labelled under other criteria; label again if the meaning changed."
    if not people.items:
        yield "  No item has two labels, so it is unknown whether people agree with each other."
        return
    yield from table(
        [
            *(
                (
                    f"Cohen, {pair.first} and {pair.second}",
                    _kappa(pair.kappa, pair.interval),
                    f"{pair.agreed} of {pair.items} agree",
                )
                for pair in people.pairs
            ),
            ("Fleiss", _kappa(people.fleiss), ""),
            ("Krippendorff", _kappa(people.krippendorff), f"{people.items} items"),
        ]
    )
    if people.rubric_unclear:
        yield "  Under 0.6: the rubric is unclear. Reword it before holding a judge to these labels."
    if scorer.split:
        yield f"  {scorer.split} items have no majority and are left out below."


def _judges(scorer: ScorerCalibration) -> Iterator[str]:
    yield from judge_lines(scorer.judges)
    for judge in scorer.judges:
        if judge.confusion:
            header = (f"people \\ {judge.tier}", *(one_line(label, 20) for label in judge.confusion))
            yield ""
            yield from table(
                [header, *((one_line(label, 20), *row.values()) for label, row in judge.confusion.items())]
            )


def _escalation(scorer: ScorerCalibration) -> Iterator[str]:
    rows = [
        (row.setting, "-", "-", f"lacks {row.missing} verdicts")
        if row.missing
        else (row.setting, row.escalated, dollars(row.cost_per_1000_usd), _kappa(row.kappa, row.interval))
        for row in scorer.escalation
    ]
    if rows:
        yield heading("Cost against agreement")
        yield from table([("", "to the strong judge", "per 1,000 outputs", "kappa (95% interval)"), *rows])
    if any(row.missing for row in scorer.escalation):
        yield "  On a run, --ask gets the missing verdicts."


def _disagreements(scorer: ScorerCalibration) -> Iterator[str]:
    if found := scorer.disagreements:
        yield heading(
            "Disagreements: " + ", ".join(f"{n} {cause}" for cause, n in scorer.causes.items() if n)
        )
        yield from table(
            [
                (one_line(one.case_id, 40), f"people: {one.people}", f"{one.tier}: {one.judge}", one.cause or "",
                 one_line(one.reason, 80))
                for one in found[:_MOST_DISAGREEMENTS]
            ]
        )  # fmt: skip
        if len(found) > _MOST_DISAGREEMENTS:
            yield f"  {len(found) - _MOST_DISAGREEMENTS} more are in --json."


def _flips(flips: Sequence[Flips]) -> Iterator[str]:
    rows = [
        (
            one.scorer,
            one.tier,
            f"{one.flipped} of {one.outputs}",
            percent(one.rate),
            percent_range(one.interval),
            one.errors,
        )
        for one in flips
    ]
    if rows:
        yield heading(f"Outputs whose verdict flipped when judged {flips[0].times} times")
        yield from table([("", "", "flipped", "share", "95% interval", "errors"), *rows])
