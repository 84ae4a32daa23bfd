"""A sample as a suite's dataset: drawing it, and reading what its cases say of traffic."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from ...schemas.base import as_text
from ...schemas.case import Case
from ...schemas.dataset import Dataset
from ...schemas.errors import InputError
from ...schemas.sampling import SampleReport, Sampling
from ...schemas.work import Profile
from ..datasets.cases import Row, read_cases

_LONGEST_LABEL = 20


def drawn_rows(settings: Sampling, folder: Path, **reading: Any) -> tuple[list[Row], str | None]:
    """The cases, read just as the file of `evalfleet sample` would be, and what they leave out."""
    from .sample import draw_sample  # NumPy and the maskers are slow to import

    sample = draw_sample(settings, datetime.now(UTC), folder)
    with TemporaryDirectory() as scratch:
        sample.write(path := Path(scratch, "sample.jsonl"))
        try:
            rows = list(read_cases(Dataset(path=path.name), path.parent, **reading))
        except InputError as error:
            raise InputError(str(error).replace(f"{path}:", "sampled case ")) from None
    return rows, "; ".join(_left_out(sample.report)) or None


def _left_out(report: SampleReport) -> Iterator[str]:
    from .rejects import describe

    for entry in report.unusable:
        yield describe(entry.model_copy(update={"places": entry.places[:3]}))
    for language, count in report.skipped_languages.items():
        yield f"sampled cases in the language '{language}' ({count:,})"


def with_traffic(profile: Profile, case: Case) -> Profile:
    """Each part of the stratum is a segment too."""
    weight, stratum = _parsed(case.fields["weight"]), _parsed(case.fields["stratum"])
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight < inf:
        raise InputError("weight: should be the number of requests that the case stands for, above 0")
    if not isinstance(stratum, dict):
        raise InputError('stratum: should be an object, as in {"day_type": "weekend"}')
    parts = tuple(f"{name} = {as_text(value)[:100]}" for name, value in stratum.items())
    return profile._replace(
        segments=tuple(dict.fromkeys((*profile.segments, *parts))),
        weight=float(weight),
        stratum=parts,
        feedback=tuple(sorted(set(_labels(_parsed(case.fields.get("feedback")))))),
    )


def _parsed(value: Any) -> Any:
    """A sample that was saved as a table has JSON in its cells."""
    if isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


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
