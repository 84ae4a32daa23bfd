"""Draws a masked, weighted sample of production logs."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple
from zoneinfo import ZoneInfo

import orjson

from ...schemas.base import Json, digest
from ...schemas.errors import FieldError, InputError
from ...schemas.sample_report import SampleReport, StratumSize
from ...schemas.sampling import Sampling
from ...workers.privacy.masking import Masked, Masker
from ...workers.privacy.patterns import find_private
from ..datasets.fields import read_tags
from ..datasets.names import folded
from .choice import Census, Pick
from .conversations import as_input, as_output
from .fetch import fetch
from .index import Index
from .log import Log
from .log_files import find_logs
from .rejects import describe
from .scan import Scan
from .times import iso_time

# A log must not set these: `scorers` could even make a run execute code, and a dataset's
# `reference` or `target` is its right answer.
_RESERVED = ("weight", "stratum", "masked", "scorers", "promoted", "reference", "target")


class Sample(NamedTuple):
    cases: list[Json]
    report: SampleReport

    def write(self, path: Path) -> None:
        """All or nothing, so that a run never finds half a sample."""
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        with partial.open("wb") as file:
            file.writelines(orjson.dumps(case, option=orjson.OPT_APPEND_NEWLINE) for case in self.cases)
        partial.replace(path)


def draw_sample(settings: Sampling, now: datetime, folder: Path = Path()) -> Sample:
    """`now` ends a relative window, and the logs' paths start from `folder`."""
    masker = Masker(patterns_only=settings.patterns_only, models=settings.name_models)
    logs = [Log(path, settings) for path in find_logs(settings.logs, folder)]
    with TemporaryFile() as file:
        scan = Scan(settings, now, Index(file))
        for number, log in enumerate(logs):
            scan.read(log, number)
        census = Census(scan, logs)
        _check_found(scan, census)
        depth, picks = census.choose(settings.size)
    requests = fetch(logs, picks, ZoneInfo(settings.log_time_zone))
    results = masker.mask_all(list(map(_fields, requests)), skip_uncovered=settings.skip_other_languages)
    labels = _labels(masker, scan, census)
    cases = [
        _case(request["id"], result, pick, labels[pick.stratum])
        for request, result, pick in zip(requests, results, picks, strict=True)
        if isinstance(result, Masked)
    ]
    if not cases:
        raise InputError("every sampled case is in a language that no model covers; add one to `name_models`")
    _make_ids_unique(cases)
    sampled = Counter(
        pick.stratum for pick, result in zip(picks, results, strict=True) if isinstance(result, Masked)
    )
    report = SampleReport(
        sampled=len(cases),
        requests=census.requests.total(),
        duplicates=census.duplicates,
        outside_window=census.outside_window,
        since=scan.since,
        until=scan.until,
        unusable=scan.rejects.listed(),
        strata=[
            StratumSize(stratum=labels[values], requests=count, sampled=sampled[values])
            for values, count in sorted(census.requests.items())
        ],
        balanced_by=scan.strata.names[:depth],
        masking="patterns only" if settings.patterns_only else "full",
        masked=Counter(kind for case in cases for kind in sorted(set().union(*case["masked"].values()))),
        skipped_languages=Counter(result for result in results if isinstance(result, str)),
    )
    return Sample(cases, report)


def _check_found(scan: Scan, census: Census) -> None:
    if not census.requests:
        unusable = scan.rejects.listed()
        causes = list(map(describe, unusable))
        missing = {"no timestamp": "timestamp=time", "no output": "output=answer"}
        column = missing.get(unusable[0].reason if unusable else "", "input=question")
        fix = f"check `format` and `encoding`, or map the log's fields, as in --column {column}"
        if census.outside_window:
            causes.insert(0, f"outside the window ({census.outside_window:,})")
            fix = "widen the window"
        raise InputError(f"the logs hold no usable request: {'; '.join([*causes, fix])}")
    for field, column in scan.unseen_columns.items():
        raise InputError(f"`columns` takes {field} from '{column}', which no row has; check its spelling")
    for name in scan.strata.never_filled():
        raise InputError(f"`by` names '{name}', which no request has; give a field or a dotted path")


def _fields(request: Json) -> Json:
    fields = {"input": as_input(request["input"]), "output": as_output(request["output"])}
    for name, value in request.items():
        if name == "tags":
            try:
                fields[name] = read_tags(value)
            except FieldError:
                fields["logged_tags"] = value
        elif name not in ("id", "timestamp", *fields) and not (name == "feedback" and value in (None, "")):
            fields[f"logged_{name}" if folded(name) in _RESERVED else name] = value
    return fields


def _labels(masker: Masker, scan: Scan, census: Census) -> dict[tuple[str, ...], Json]:
    """Masked all at once, so that strata that differ only in personal data still differ."""
    strata = sorted(census.requests)
    labels = [dict(zip(scan.strata.names, values, strict=True)) for values in strata]
    if fields := scan.strata.fields:
        masked = masker.mask({"values": [{name: label[name] or None for name in fields} for label in labels]})
        for label, values in zip(labels, masked.fields["values"], strict=True):
            label.update(zip(fields, values.values(), strict=True))
    return dict(zip(strata, labels, strict=True))


def _case(given_id: str, masked: Masked, pick: Pick, stratum: Json) -> Json:
    case = {"timestamp": iso_time(pick.time)} | masked.fields
    kinds = masked.kinds
    if private := find_private(given_id):
        # Not a hash of the id itself, which trying every phone number would undo.
        given_id, kinds = digest(case)[:16], kinds | {"id": sorted({span.kind for span in private})}
    return {"id": given_id} | case | {"weight": pick.weight, "stratum": stratum, "masked": kinds}


def _make_ids_unique(cases: list[Json]) -> None:
    seen: Counter[str] = Counter()
    for case in cases:
        seen[case["id"]] += 1
        if (count := seen[case["id"]]) > 1:
            case["id"] += f"#{count}"
