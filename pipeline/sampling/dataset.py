"""A sample as a suite's dataset."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...schemas.dataset import Dataset
from ...schemas.errors import InputError
from ...schemas.sample_report import SampleReport
from ...schemas.sampling import Sampling
from ..datasets.cases import Row, read_cases
from .rejects import describe
from .sample import draw_sample


def drawn_rows(settings: Sampling, folder: Path, **reading: Any) -> tuple[list[Row], str | None]:
    """The cases, read just as the file of `evalfleet sample` would be, and what they leave out."""
    sample = draw_sample(settings, datetime.now(UTC), folder)
    with TemporaryDirectory() as scratch:
        sample.write(path := Path(scratch, "sample.jsonl"))
        try:
            rows = list(read_cases(Dataset(path=path.name), path.parent, **reading))
        except InputError as error:
            raise InputError(str(error).replace(f"{path}:", "sampled case ")) from None
    return rows, "; ".join(_left_out(sample.report)) or None


def _left_out(report: SampleReport) -> Iterator[str]:
    yield from map(describe, report.unusable)
    for language, count in report.skipped_languages.items():
        yield f"sampled cases in the language '{language}' ({count:,})"
