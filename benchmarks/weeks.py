"""Seeded simulations of weekly samples: coverage, false alarms and power. No model is called."""

import sys
from collections import Counter
from random import Random

from evalfleet.pipeline.aggregator.regressions import weekly_decision
from evalfleet.pipeline.aggregator.scopes import Where
from evalfleet.pipeline.aggregator.tally import Tallies
from evalfleet.pipeline.aggregator.trends import Contrast
from evalfleet.pipeline.aggregator.weeks import Earlier, Reference
from evalfleet.pipeline.statistics.paired import paired_difference
from evalfleet.pipeline.statistics.weighted import weighted_rate
from evalfleet.schemas.gate import Gate
from evalfleet.schemas.outcome import encode_outcome, encode_profile
from evalfleet.schemas.run import RunSpec
from evalfleet.schemas.table import tables
from evalfleet.schemas.trial import Output, Trial
from evalfleet.schemas.work import Profile

SPEC = RunSpec.model_validate({"suite": {"name": "s", "datasets": {"d": "d"}, "targets": {"t": {}}}})
OUTCOMES = [encode_outcome([Trial(target="t", status=one, output=Output())]) for one in ("pass", "fail")]


def strata(rate, hard_share=0.2, weekend_fall=0.0):
    """Each with its share of traffic and its pass rate. Hard topics fail three times as often."""
    for day, day_share, fall in (("weekday", 5 / 7, 0), ("weekend", 2 / 7, weekend_fall)):
        for time, time_share in enumerate((0.05, 0.3, 0.4, 0.25)):
            for topic, share, chance in (("easy", 1 - hard_share, rate), ("hard", hard_share, 3 * rate - 2)):
                parts = (f"day = {day}", f"time = {time}", f"topic = {topic}")
                yield parts, day_share * time_share * share, chance - fall


def week(rng, cases, traffic):
    stored = []
    for parts, share, chance in traffic:
        size = max(1, round(share * cases))
        profile = encode_profile(Profile("d", (), (), parts, weight=share / size, stratum=parts))
        stored += [(0, profile, None, one) for one in rng.choices(OUTCOMES, (chance, 1 - chance), k=size)]
    return Tallies(SPEC, tables(stored))


def weekly(cases, rate, draws, **change):
    """How often the gate fails against four earlier weeks, and how often the interval holds the true change."""
    rng, failed, covered = Random(cases), 0, 0
    truth = -change.get("weekend_fall", 0) * 2 / 7
    for _ in range(draws):
        earlier = [Earlier("", week(rng, cases, strata(rate)), "t") for _ in range(4)]
        contrast = Contrast(week(rng, cases, strata(rate, **change)), "t", Where("d"), Reference(earlier, []))
        failed += weekly_decision(Gate(no_regression=True), contrast)[0] == "failed"
        low, high = contrast.whole(None).interval
        covered += low <= truth <= high
    return failed / draws, covered / draws


def weighted_coverage(cases, heavy_rate, light_rate, ratio, draws):
    """A fifth of the cases weigh `ratio` times as much as the rest."""
    rng, covered = Random(cases), 0
    parts = [(ratio, heavy_rate, cases // 5), (1, light_rate, cases - cases // 5)]
    truth = sum(w * rate * n for w, rate, n in parts) / sum(w * n for w, _, n in parts)
    for _ in range(draws):
        sample = Counter((w, float(rng.random() < rate)) for w, rate, n in parts for _ in range(n))
        low, high = weighted_rate(sample).interval
        covered += low <= truth <= high
    return covered / draws


def weighted_comparison(cases, ratio, draws, heavy_fall):
    """How often the paired test finds a change, and how often its interval holds the true one."""
    rng, found, covered = Random(cases), 0, 0
    parts = [(ratio, 0.8 - heavy_fall, cases // 5), (1, 0.8, cases - cases // 5)]
    truth = sum(w * (rate - 0.8) * n for w, rate, n in parts) / sum(w * n for w, _, n in parts)
    for _ in range(draws):
        pairs = ((rng.random() < 0.8, rng.random() < rate, w) for w, rate, n in parts for _ in range(n))
        change = paired_difference(Counter(pairs))
        found += change.p_value < 0.05
        covered += change.interval[0] <= truth <= change.interval[1]
    return found / draws, covered / draws


def main(draws=400):
    met = True
    print("cases  rate  false alarms  with a shifted mix  weekend fall of 15 points  lowest coverage")
    for cases in (200, 1000):
        for rate in (0.85, 0.98):
            found = [
                weekly(cases, rate, draws, **one) for one in ({}, {"hard_share": 0.6}, {"weekend_fall": 0.15})
            ]
            coverage = min(covered for _, covered in found)
            print(cases, rate, *(f"{failed:.1%}" for failed, _ in found), f"{coverage:.1%}", sep="  ")
            met &= max(found[0][0], found[1][0]) <= 0.06 and coverage >= 0.92
    for cases in (50, 200, 1000):
        rates = ((0.5, 0.5), (0.5, 0.98), (0.98, 0.5), (0.95, 0.95))
        found = [weighted_coverage(cases, *pair, ratio, 1000) for pair in rates for ratio in (2, 20)]
        print(
            f"weighted rate, {cases} cases: mean coverage {sum(found) / len(found):.1%}, lowest {min(found):.1%}"
        )
        met &= min(found) >= 0.90 and sum(found) / len(found) >= 0.93  # as in coverage.py
        null, fall = ([weighted_comparison(cases, ratio, draws, by) for ratio in (2, 20)] for by in (0, 0.2))
        alarms, coverage = max(found for found, _ in null), min(covered for _, covered in null + fall)
        print(
            f"weighted comparison, {cases} cases: false alarms {alarms:.1%}, lowest coverage {coverage:.1%}"
        )
        met &= alarms <= 0.07 and coverage >= 0.92
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
