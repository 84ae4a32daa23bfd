from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalfleet.pipeline.schedules.cron import Cron


def slots(line, zone, start, count):
    cron, moment = Cron(line, zone), datetime.fromisoformat(start).timestamp()
    return [cron.local(moment := cron.after(moment)) for _ in range(count)]


def test_an_hour_that_is_skipped_fires_when_the_clocks_have_changed():
    assert slots("30 2 * * *", "America/New_York", "2027-03-13T12:00-05:00", 2) == [
        "2027-03-14T03:00:00-04:00",
        "2027-03-15T02:30:00-04:00",
    ]


def test_an_hour_that_comes_twice_fires_once():
    assert slots("30 1 * * *", "America/New_York", "2027-11-06T12:00-04:00", 2) == [
        "2027-11-07T01:30:00-04:00",
        "2027-11-08T01:30:00-05:00",
    ]
    assert slots("30 1 * * *", "America/New_York", "2027-11-07T01:10-05:00", 1) == [
        "2027-11-08T01:30:00-05:00"
    ]


def test_an_hourly_schedule_keeps_its_pace_through_the_change():
    assert slots("@hourly", "America/New_York", "2027-11-07T00:30-04:00", 2) == [
        "2027-11-07T01:00:00-04:00",
        "2027-11-07T01:00:00-05:00",
    ]


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 0 13 * 5", ["01-08", "01-13", "01-15"]),
        ("0 0 */2 * 5", ["01-15", "01-29", "02-05"]),
        ("0 0 * * 7", ["01-03", "01-10", "01-17"]),
    ],
)
def test_either_day_field_is_enough_unless_one_starts_with_a_star(line, days):
    assert [slot[5:10] for slot in slots(line, "UTC", "2027-01-02T00:00Z", 3)] == days


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["30 2 * * *", "30 1 * * *", "*/20 * * * *", "0 1,2,3 * * 0"]),
    st.sampled_from(["America/New_York", "Europe/Berlin", "Australia/Lord_Howe"]),
    st.sampled_from(["2027-03-13", "2027-03-27", "2027-04-02", "2027-10-02", "2027-10-30", "2027-11-06"]),
    st.integers(0, 3 * 86_400),
)
def test_the_latest_slot_is_the_one_that_stepping_finds(line, zone, day, downtime_s):
    cron = Cron(line, zone)
    stepped = first = cron.after(datetime.fromisoformat(f"{day}T00:00Z").timestamp())
    while (later := cron.after(stepped)) <= first + downtime_s:
        stepped = later
    assert cron.latest(first, first + downtime_s) == stepped
