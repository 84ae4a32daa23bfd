"""Collects samples into prometheus-client's metric families."""

from collections.abc import Iterable, Mapping

from prometheus_client.metrics_core import Metric

Labels = Mapping[str, str]


class Families:
    """A family is declared even while it has no sample, so a scrape always lists every metric."""

    def __init__(self) -> None:
        self._declared: list[Metric] = []

    def declare(self, kind: str, name: str, description: str) -> "Family":
        self._declared.append(metric := Metric(f"evalfleet_{name}", description, kind))
        return Family(metric)

    def gauge(self, name: str, description: str) -> "Family":
        return self.declare("gauge", name, description)

    def counter(self, name: str, description: str) -> "Family":
        return self.declare("counter", name, description)

    def collect(self) -> Iterable[Metric]:
        return self._declared


class Family:
    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._name = metric.name + "_total" * (metric.type == "counter")

    def add(self, labels: Labels, value: float | None, suffix: str = "") -> None:
        """What is unknown has no sample: it is never shown as 0."""
        if value is not None:
            self._metric.add_sample(self._name + suffix, dict(labels), float(value))

    def add_state(self, labels: Labels, current: str, states: Iterable[str]) -> None:
        for state in states:
            self.add({**labels, "status": state}, state == current)
