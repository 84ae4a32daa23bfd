"""What people's labels say about a run, and the two gates that rest on it.

Labels are read each time, so summarizing a run again is enough to settle its gates.
"""

from collections import Counter
from collections.abc import Iterator

from ...schemas.review import WHOLE, Label, Reviewed, ReviewEvidence
from ...schemas.summary import GateStatus
from ..store.labels import Labels
from ..store.results import Results

Decision = tuple[GateStatus, str]
_NEXT = "use `evalfleet review`, then `evalfleet resume`"
_OPPOSITE = {"pass": "fail", "fail": "pass"}


def review_evidence(results: Results) -> ReviewEvidence | None:
    """None, after one indexed query, if the suite has no labels. Only labelled cases' outputs are read."""
    labels = Labels(results.db).of_suite(results.run.spec.suite.name)
    if not labels:
        return None
    from .evidence import evidence_of  # it imports the judges, which a run without labels is spared

    return evidence_of(results, labels)


def kappa_decision(
    evidence: ReviewEvidence | None,
    scorer: str,
    min_kappa: float,
    *,
    dataset: str | None = None,
    tag: str | None = None,
    target: str | None = None,
) -> Decision:
    """`min_kappa`: the scorer's final verdicts against people's consensus, within a scope (None is all).

    It measures the judge, so give `target` only if the gate names one. Undecided with too few labels, or if
    it hangs on labelled outputs that the judge errored on.
    """
    from .agreement import FINAL, MIN_ITEMS, ROUNDING, judge_agreement

    by_item: dict[str, tuple[str, str]] = {}
    for trial in _within(evidence, dataset, tag, target):
        if scorer in trial.items and (people := trial.consensus[scorer]):
            by_item.setdefault(trial.items[scorer], (people, trial.statuses[scorer]))
    pairs = list(by_item.values())
    if len(pairs) < MIN_ITEMS:
        return "undecided", f"{len(pairs)} of the {MIN_ITEMS} labelled outputs that it needs; {_NEXT}"
    worst, best = (
        judge_agreement(scorer, FINAL, [(p, j if j in _OPPOSITE else stand_in[p]) for p, j in pairs])
        for stand_in in (_OPPOSITE, {"pass": "pass", "fail": "fail"})
    )
    if worst.kappa is None or best.kappa is None or len({people for people, _ in pairs}) < 2:
        return "undecided", f"people gave all {len(pairs)} outputs the same label, and kappa needs both kinds"
    shown = best if best.kappa < min_kappa - ROUNDING else worst
    interval = " ({:.2f} to {:.2f})".format(*shown.interval) if shown.interval else ""
    seen = f"kappa {shown.kappa:.3f}{interval} on {len(pairs)} labelled outputs"
    if worst.kappa >= min_kappa - ROUNDING:
        return "passed", seen
    return ("failed", seen) if shown is best else ("undecided", f"errors could tip it: at worst {seen}")


def sign_off_decision(
    evidence: ReviewEvidence | None,
    target: str,
    trials: int,
    *,
    dataset: str | None = None,
    tag: str | None = None,
    scorer: str | None = None,
) -> Decision:
    """`signed_off`: failed if people rejected one of the target's outputs in scope, passed if they accepted all.

    `trials` is the number in scope: passed + failed + errored, of the scorer if the gate names one.
    """
    said = Counter(
        people_verdict(trial, scorer)
        for trial in _within(evidence, dataset, tag, target)
        if trial.statuses.get(scorer or WHOLE, "skipped") != "skipped"
    )
    if said["fail"]:
        return "failed", f"people rejected {said['fail']} of {trials} outputs"
    if not trials:
        return "undecided", "every score was skipped"
    seen = f"people accepted {said['pass']} of {trials} outputs"
    return ("passed", seen) if said["pass"] >= trials else ("undecided", f"{seen}; {_NEXT}")


def people_verdict(trial: Reviewed, scorer: str | None = None) -> Label | None:
    """On one judged scorer, or else on the whole output: by its own label, or by those of all its scorers."""
    if scorer and scorer in trial.consensus:
        return trial.consensus[scorer]
    whole, parts = trial.consensus[WHOLE], {trial.consensus[name] for name in trial.required}
    if "fail" in (whole, *parts):
        return "fail"
    return "pass" if whole == "pass" or parts == {"pass"} else None


def _within(
    evidence: ReviewEvidence | None, dataset: str | None, tag: str | None, target: str | None
) -> Iterator[Reviewed]:
    for trial in evidence.reviewed if evidence else ():
        if dataset in (None, trial.dataset) and target in (None, trial.target) and tag in (None, *trial.tags):
            yield trial
