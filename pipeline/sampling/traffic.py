"""What a sampled case says of the traffic that it stands for."""

from collections.abc import Iterator
from math import inf
from typing import Any

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.errors import InputError
from ...schemas.work import Profile
from ...workers.checks.json_values import json_or_text

_LONGEST_LABEL = 20


def with_traffic(profile: Profile, case: Case) -> Profile:
    """Each part of the stratum is a segment too."""
    # A sample that was saved as a table has JSON in its cells.
    weight, stratum = json_or_text(case.fields["weight"]), json_or_text(case.fields["stratum"])
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight < inf:
        raise InputError("weight: should be the number of requests that the case stands for, above 0")
    if not isinstance(stratum, dict):
        raise InputError('stratum: should be an object, as in {"day_type": "weekend"}')
    parts = tuple(f"{name} = {as_text(value)[:100]}" for name, value in stratum.items())
    return profile._replace(
        segments=tuple(dict.fromkeys((*profile.segments, *parts))),
        weight=float(weight),
        stratum=parts,
        feedback=tuple(sorted(set(_labels(json_or_text(case.fields.get("feedback")))))),
    )


def _labels(feedback: Any) -> Iterator[str]:
    """Values stay as they are: 1 is the best mark on one scale and the worst on another."""
    match feedback:
        case None | "":
            pass
        case list():
            yield from (label for item in feedback for label in _labels(item))
        case {"name": str(name), "value": value}:  # a Langfuse score
            yield from _labels({name: [value]})
        case {"avg": value}:  # LangSmith's statistics of one key
            yield from _labels(value)
        case dict():
            yield from (
                f"{name[:50]} {label}" for name, value in feedback.items() for label in _labels(value)
            )
        case bool():
            yield as_text(feedback)
        case int() | float():
            yield f"{round(feedback, 1):g}"
        case _:
            yield text if len(text := str(feedback).strip().casefold()) <= _LONGEST_LABEL else "(a comment)"
