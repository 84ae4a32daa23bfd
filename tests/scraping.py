"""Reads metrics as Prometheus would."""

import subprocess
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    def __init__(self, text):
        self.text = text
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    @classmethod
    def of(cls, project, *options):
        finished = project.cli("metrics", *options)
        assert finished.code == 0, finished.err
        return cls(finished.out)

    def values(self, metric, **labels):
        named = (sample for sample in self.samples if sample.name == f"evalfleet_{metric}")
        return [sample.value for sample in named if labels.items() <= sample.labels.items()]

    def total(self, metric, **labels):
        values = self.values(metric, **labels)
        assert values, f"no sample of {metric} has {labels}"
        return sum(values)

    @property
    def counters(self):
        rising = (family for family in self.families if family.type in ("counter", "histogram"))
        return {(one.name, str(one.labels)): one.value for family in rising for one in family.samples}

    def lint(self):
        command = ["promtool", "check", "metrics"]
        checked = subprocess.run(command, input=self.text, text=True, capture_output=True)
        assert checked.returncode == 0, checked.stderr
        assert len({(sample.name, str(sample.labels)) for sample in self.samples}) == len(self.samples)


def fetch(url, headers=None):
    """The status and the body, or None while nothing listens."""
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers or {}), timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""
