"""The columns must count what a plain loop over the cases would."""

from collections import Counter
from random import Random
from statistics import fmean
from types import SimpleNamespace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from judging import BOTH

from evalfleet.pipeline.aggregator.audit import Audits, Order
from evalfleet.pipeline.aggregator.gates import decide_gates
from evalfleet.pipeline.aggregator.measures import comparison, rate
from evalfleet.pipeline.aggregator.scopes import Where
from evalfleet.pipeline.aggregator.tally import Tallies
from evalfleet.pipeline.statistics.changes import Changes
from evalfleet.pipeline.statistics.paired import paired_difference
from evalfleet.schemas import table
from evalfleet.schemas.outcome import encode_outcome, encode_profile
from evalfleet.schemas.run import RunSpec
from evalfleet.schemas.table import tables, tag_segment
from evalfleet.schemas.trial import Output, Score, Trial, trial_status
from evalfleet.schemas.work import Profile

SUITE = {"name": "s", "datasets": {"d": "d", "e": "e"}, "targets": {"a": {}, "b": {}}}
SCORERS = ("x", "y\n")
scores = st.one_of(
    st.builds(Score.of, st.booleans(), st.just(""), st.floats(0, 1)),
    st.sampled_from([Score(status="error"), Score(status="skipped")]),
)
profiles = st.sampled_from(
    [Profile(name, tags, SCORERS, ("s", "s")) for name in "de" for tags in ((), ("t",), ("t", "u\n"))]
)
outcomes = st.lists(st.fixed_dictionaries(dict.fromkeys(SCORERS, scores)), min_size=4, max_size=4).map(
    lambda drawn: [
        Trial(target=target, status=trial_status(one.values()), scores=one, output=Output())
        for target, one in zip("aabb", drawn, strict=True)
    ]
)


def tallied(cases, **suite):
    stored = (
        (n, encode_profile(profile), None, encode_outcome(trials))
        for n, (profile, trials) in enumerate(cases)
    )
    return Tallies(RunSpec.model_validate({"suite": SUITE | suite}), tables(stored))


@settings(derandomize=True, max_examples=30, deadline=None, phases=[Phase.generate])
@given(st.lists(st.tuples(profiles, outcomes), min_size=1, max_size=8), st.sampled_from([500, 2**22]))
def test_every_scope_matches_a_plain_count(cases, most_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_MOST_BYTES", most_bytes)
        tallies = tallied(cases, repeats=2)
    assert {Where(None, tag) for profile, _ in cases for tag in (None, *profile.tags)} <= tallies.scopes
    for where in tallies.scopes.union(*tallies.segments.values()):
        within = [
            trial
            for profile, outcome in cases
            if where.dataset in (None, profile.dataset) and where.tag in (None, *profile.tags)
            if where.segment in (None, *profile.segments, *map(tag_segment, profile.tags))
            for trial in outcome[2:]
        ]
        statuses = Counter(one.scores.get(where.scorer, one).status for one in within)
        marks = [mark for one in within for name, mark in one.scores.items() if where.scorer in (None, name)]
        values = [mark.value for mark in marks if mark.value is not None]
        found = rate(tallies.rates["b", where])
        assert (found.total, found.passed, found.failed, found.errored) == (
            len(within),
            *map(statuses.__getitem__, ("pass", "fail", "error")),
        )
        assert found.minimum == min(values, default=None)
        assert found.mean == (pytest.approx(fmean(values), abs=1e-11) if values else None)


@pytest.mark.parametrize("spread", [1e-6, 0.3])
def test_merged_changes_keep_their_figures(spread):
    chance, changes = Random(0), Changes()
    values = [chance.uniform(-spread, 1.01 * spread) if n % 4 else 0.0 for n in range(12_000)]
    for start in range(0, len(values), 1000):
        changes.add([*values[start : start + 1000], None])
    merged, exact = (
        paired_difference({(max(-by, 0), max(by, 0)): n for by, n in counts.items()})
        for counts in (changes.counted(), Counter(values))
    )
    assert len(changes.counted()) < 1000
    assert merged[:3] == pytest.approx(exact[:3], abs=2)  # a few of the smallest round to no change
    assert merged.difference == pytest.approx(exact.difference, abs=1e-11)
    assert merged.p_value == pytest.approx(exact.p_value, rel=1e-2)


def test_a_samples_targets_are_compared_by_traffic():
    """Most cases improve, but most of the traffic gets worse."""

    def stratum(weight, before, after, cases):
        trials = [
            Trial(target=name, status=one, output=Output()) for name, one in (("a", before), ("b", after))
        ]
        return [(Profile("d", (), (), weight=weight, stratum=(f"w = {weight}",)), trials)] * cases

    cases = stratum(1, "fail", "pass", 60) + stratum(50, "pass", "fail", 40)
    tallies = tallied(cases, gates=[{"no_regression": True}])
    found = comparison(tallies, ("a", "b", Where()))
    before, after = (rate(tallies.rates[name, Where()]).pass_rate for name in "ab")
    assert found.difference == pytest.approx(after - before) == pytest.approx(-1940 / 2060)
    assert found.interval[0] < found.difference < found.interval[1] < 0
    assert decide_gates(tallies.spec, tallies, None)[0].status == "failed"


@pytest.mark.parametrize(("least", "tips"), [(0.83, True), (0.79, False)])
def test_the_audit_weighs_overturned_verdicts_by_traffic(least, tips):
    """87% of traffic passes, but 81% once the strong judge overturns 1 pass in 15. Most cases are light."""

    def judged(weight, cheap, cases, strong=None):
        score = Score(status=cheap, tier="cheap", confidence="high")
        score = Score(status=strong, tier="strong", cheap=score) if strong else score
        profile = Profile("d", (), ("x",), judged=("x",), weight=weight)
        trial = Trial(target="a", status=score.status, output=Output(), scores={"x": score})
        return [(encode_profile(profile), strong and '{"x":"sample"}', encode_outcome([trial]))] * cases

    cases = judged(19, "pass", 99) + judged(19, "fail", 1) + judged(1, "fail", 270)
    cases += judged(1, "pass", 28, strong="pass") + judged(1, "pass", 2, strong="fail")
    suite = SUITE | {"targets": {"a": {}}, "gates": [{"min_pass_rate": least}], "judges": BOTH}
    audits = Audits(spec := RunSpec.model_validate({"suite": suite}))
    tallies = Tallies(spec, tables((n, *case) for n, case in enumerate(cases)), audits)
    assert decide_gates(spec, tallies, None)[0].status == "passed"
    orders = audits.orders(tallies, SimpleNamespace(must_follow=lambda key: False))
    assert orders == ({("d", "x"): Order("gate")} if tips else {})
