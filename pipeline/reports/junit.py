"""A run as JUnit XML: the verdict and the gates, then each trial of the targets under test."""

import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ...schemas.base import Json
from ...schemas.summary import Summary
from ..store.browsing import Browsable
from . import wording
from .export import trial_records
from .overview import Overview
from .spreadsheet import without_controls

_ELEMENTS = {
    "failed": "failure",
    "fail": "failure",
    "incomplete": "error",
    "undecided": "error",
    "error": "error",
    "not evaluated": "skipped",
}
_LONGEST_OUTPUT = 10_000
_AT_ONCE = 200


def junit_report(results: Browsable, summary: Summary) -> Iterator[str]:
    """In pieces, since a run may be larger than memory."""
    spec, group = results.run.spec, f"{summary.suite}.gates"
    verdict = "; ".join(filter(None, (summary.headline, summary.stop_reason)))
    gates = [("verdict", summary.status, verdict)] + [
        (
            f"{gate.target or 'all targets'}, {wording.scope_name(gate)}: {gate.condition}",
            gate.status,
            gate.reason,
        )
        for gate in summary.gates
    ]
    counts = {group: Counter(_ELEMENTS.get(status) for _, status, _ in gates)}
    tests: dict[str, Iterator[ET.Element]] = {group: (_test(group, *gate) for gate in gates)}
    for target, rate in summary.targets.items():
        if target != spec.reference:  # its failures are what the others are measured against
            name = f"{summary.suite}.targets.{target}"
            counts[name] = Counter({None: rate.passed, "failure": rate.failed, "error": rate.errored})
            tests[name] = _trials(results, target, name)
    properties = _properties(Overview(summary, spec))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield _opening("testsuites", summary.suite, sum(counts.values(), Counter()))
    for name, elements in tests.items():
        yield _opening("testsuite", name, counts[name])
        yield _xml(properties)
        while some := list(islice(elements, _AT_ONCE)):
            yield _xml(*some)
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _properties(overview: Overview) -> ET.Element:
    facts = {"run_id": overview.summary.run_id, "simulated": str(overview.summary.simulated).lower()}
    facts |= {"commit": overview.commit, "limited_to": wording.narrowing(overview.summary.selection)}
    facts |= {f"model.{target}": names for target, names in overview.models.items()}
    properties = ET.Element("properties")
    properties.extend(
        ET.Element("property", name=name, value=value) for name, value in facts.items() if value
    )
    return properties


def _trials(results: Browsable, target: str, group: str) -> Iterator[ET.Element]:
    repeated = results.run.spec.suite.repeats > 1
    for record in trial_records(results, [target]):
        name = record["case_id"] + (f" [{record['repeat']}]" if repeated else "")
        why = "" if record["status"] == "pass" else _why(record)
        output = (record["output"] or "")[:_LONGEST_OUTPUT]
        test = _test(f"{group}.{record['dataset']}", name, record["status"], why, output)
        test.set("time", f"{record['latency_s'] or 0:.3f}")
        yield test


def _why(record: Json) -> str:
    reasons = (
        f"{name}: {score['reason']}"
        for name, score in record["scores"].items()
        if score["status"] == record["status"] and not score.get("advisory")
    )
    return record["error"] or "\n".join(reasons) or "nothing scored this trial"


def _test(group: str, name: str, status: str, why: str, output: str = "") -> ET.Element:
    test = ET.Element("testcase", classname=group, name=name)
    if element := _ELEMENTS.get(status):
        ET.SubElement(test, element, message=wording.one_line(why, 300)).text = why
        if output:
            # Not in system-out, where CI servers take `[[ATTACHMENT|path]]` for an order to publish a file.
            test[0].text = f"{why}\n\nOutput:\n{output}"
    return test


def _opening(tag: str, name: str, counts: Counter[str | None]) -> str:
    totals = {"tests": counts.total(), "failures": counts["failure"], "errors": counts["error"]}
    totals |= {"skipped": counts["skipped"]} if tag == "testsuite" else {}
    empty = _xml(ET.Element(tag, {"name": name} | {key: str(count) for key, count in totals.items()}))
    return empty.removesuffix(" />\n") + ">\n"


def _xml(*elements: ET.Element) -> str:
    """A line each. Setting ElementTree's writer up costs more than writing an element."""
    nameless = ET.Element(None)  # pyright: ignore[reportArgumentType, reportCallIssue]
    for element in elements:
        element.tail = "\n"
    nameless.extend(elements)
    return without_controls(ET.tostring(nameless, encoding="unicode"))
