"""How each suite's last run came out."""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, get_args

from ...schemas.base import Model
from ...schemas.errors import InputError, choices
from ...schemas.summary import Audit, GateResult, GateStatus, Rate, Slice, Verdict
from .families import Families, Labels

_RUN_ID = re.compile(r"@\S+$")
_WORST_LAST = ("not evaluated", "passed", "undecided", "failed")


class _Kept(Model):
    """The part of a summary that outlives its run."""

    status: Verdict
    started_at: float
    finished_at: float | None
    cost_usd: float | None
    targets: dict[str, Rate]
    slices: list[Slice]
    """Without those of tags."""
    gates: list[GateResult]
    audits: list[Audit]


class _Last(NamedTuple):
    labels: dict[str, str]
    passed_at: float | None
    run: _Kept


def add_suites(families: Families, db: sqlite3.Connection) -> None:
    query = "SELECT suite, selection, passed_at, summary FROM last_runs"
    lasts = [
        _Last({"suite": suite, "selection": selection}, passed_at, _Kept.model_validate_json(summary))
        for suite, selection, passed_at, summary in db.execute(query)
    ]
    for add in (_add_verdicts, _add_rates, _add_gates, _add_audits):
        add(families, lasts)


def forget_suite(db: sqlite3.Connection, suite: str) -> None:
    known = [name for (name,) in db.execute("SELECT DISTINCT suite FROM last_runs")]
    if suite not in known:
        hint = choices(suite, known) if known else "no suite has any"
        raise InputError(f"there are no gauges of a suite '{suite}'; {hint}")
    db.execute("DELETE FROM last_runs WHERE suite = ?", (suite,))


def _add_verdicts(families: Families, lasts: list[_Last]) -> None:
    status = families.gauge("suite_status", "1 for the verdict of the last run.")
    ended = families.gauge("suite_last_run_timestamp_seconds", "When the last run ended.")
    passed = families.gauge("suite_last_success_timestamp_seconds", "When a run last passed.")
    duration = families.gauge("suite_duration_seconds", "From the start of the last run to its end.")
    cost = families.gauge("suite_cost_usd", "Cost of the last run, if all its prices are known.")
    for labels, passed_at, run in lasts:
        status.add_state(labels, run.status, get_args(Verdict))
        ended.add(labels, run.finished_at)
        passed.add(labels, passed_at)
        duration.add(labels, run.finished_at and run.finished_at - run.started_at)
        cost.add(labels, run.cost_usd)


def _add_rates(families: Families, lasts: list[_Last]) -> None:
    rate = families.gauge("suite_pass_rate_ratio", "Passed / (passed + failed) in the last run.")
    lower = families.gauge("suite_pass_rate_lower_ratio", "Lower 95% bound of that pass rate.")
    upper = families.gauge("suite_pass_rate_upper_ratio", "Upper 95% bound of that pass rate.")
    trials = families.gauge("suite_trials", "Trials of the last run.")
    scorers = families.gauge("scorer_pass_rate_ratio", "A scorer's pass rate on a dataset in the last run.")
    for suite, _, run in lasts:
        for target, found in run.targets.items():
            labels = suite | {"target": target}
            rate.add(labels, found.pass_rate)
            for bound, value in zip((lower, upper), found.interval or (), strict=False):
                bound.add(labels, value)
            for status, count in (("pass", found.passed), ("fail", found.failed), ("error", found.errored)):
                trials.add(labels | {"status": status}, count)
        for part in run.slices:
            if part.target in run.targets and part.dataset and part.scorer and not part.aspect:
                where = {"target": part.target, "dataset": part.dataset, "scorer": part.scorer}
                scorers.add(suite | where, part.pass_rate)


def _add_gates(families: Families, lasts: list[_Last]) -> None:
    gates = families.gauge("gate_status", "1 for the status of a gate in the last run.")
    for suite, _, run in lasts:
        for labels, status in _gate_statuses(run.gates):
            gates.add_state({**suite, **labels}, status, get_args(GateStatus))


def _gate_statuses(gates: list[GateResult]) -> Iterator[tuple[Labels, str]]:
    """Prometheus refuses two series with the same labels, so of gates that read alike the worst speaks."""
    statuses: dict[tuple[tuple[str, str], ...], str] = {}
    for gate in sorted(gates, key=lambda gate: _WORST_LAST.index(gate.status)):
        scope = [
            (name, getattr(gate, name) or "") for name in ("target", "dataset", "tag", "scorer", "aspect")
        ]
        statuses[*scope, ("condition", _RUN_ID.sub("@baseline", gate.condition))] = gate.status
    return ((dict(labels), status) for labels, status in statuses.items())


def _add_audits(families: Families, lasts: list[_Last]) -> None:
    verdicts = families.gauge("judge_verdicts", "Verdicts of a two-tier scorer in the last run.")
    escalations = families.gauge("judge_escalations", "Those that went to the strong judge.")
    sampled = families.gauge("audit_sampled_verdicts", "Confident cheap verdicts that the audit checked.")
    overturned = families.gauge("audit_disagreement_ratio", "The share of those that it overturned.")
    lower = families.gauge("audit_disagreement_lower_ratio", "Lower 95% bound of that share.")
    for suite, _, run in lasts:
        for audit in run.audits:
            labels = suite | {"dataset": audit.dataset, "scorer": audit.scorer}
            verdicts.add(labels, audit.verdicts)
            escalations.add(labels, audit.escalated)
            sampled.add(labels, audit.sampled)
            overturned.add(labels, audit.disagreement)
            lower.add(labels, audit.interval and audit.interval[0])
