"""Adds rejected outputs' cases to a suite's dataset: all of them or none, and only where they would count."""

import fcntl
import os
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from ...schemas.base import Json, as_text, digest
from ...schemas.case import Case
from ...schemas.dataset import is_sampled
from ...schemas.errors import InputError, choices
from ...schemas.work import Profile
from ...workers.plan import Plan
from ...workers.templates import fields_used
from ..aggregator.scopes import gates_of
from ..datasets.cases import read_cases
from ..scheduler.loading import case_profile
from .items import Items
from .rejections import TAG, promoted_case, rejections

_NOT_THE_QUESTION = ("id", "tags", "timestamp", "masked", "scorers", "rejected", "review", "promoted")


@dataclass
class Promotion:
    added: list[str] = field(default_factory=list)
    duplicates: int = 0
    too_few_labels: int = 0
    same_answer_only: int = 0
    """Added cases that nothing but the very same answer would fail."""


class Destination:
    def __init__(self, plan: Plan, folder: Path, name: str) -> None:
        datasets = plan.spec.suite.datasets
        if name not in datasets:
            fix = f"add it to the suite, as in {name}: {name}.jsonl, or {choices(name, datasets)}"
            raise InputError(f"--to: the suite {plan.spec.suite.name} has no dataset '{name}'; {fix}")
        self._plan, self._name, self._dataset = plan, name, datasets[name]
        self.path = (folder / self._dataset.path).resolve()
        is_plain = self._dataset.encoding == "utf-8" and not any(
            "." in to for to in self._dataset.columns.values()
        )
        if not (is_plain and Path(self._dataset.path).suffix.lower() in (".jsonl", ".ndjson")):
            problem = "cases can be added only to a JSON Lines file in UTF-8, with no dotted `columns`"
            raise InputError(
                f"--to {name}: {problem}; give the suite another dataset, such as {TAG}: {TAG}.jsonl"
            )

    def promote(self, items: Items, *, agree: int, ungated: bool, dry_run: bool) -> Promotion:
        try:
            with (
                _locked(self.path.parent),
                TemporaryDirectory(prefix=".promote-", dir=self.path.parent) as scratch,
            ):
                draft = Path(scratch, Path(self._dataset.path).name)
                promotion, rows = self._new_rows(items, agree, self._copy_to(draft))
                if rows:
                    self._append(draft, rows)
                    self._check(draft, set(promotion.added), ungated=ungated)
                    if not dry_run:
                        draft.replace(self.path)
                return promotion
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written ({error.strerror}); it is unchanged") from None

    def _copy_to(self, draft: Path) -> Iterator[Case]:
        """Returns the cases that are there already."""
        if not self.path.exists():
            return iter(())
        self.path.open("r+b").close()  # replacing a file would get round its being read-only
        shutil.copy(self.path, draft)
        with draft.open("rb") as file:
            return self._cases(draft) if any(map(bytes.strip, file)) else iter(())

    def _cases(self, draft: Path) -> Iterator[Case]:
        suite, dataset = self._plan.spec.suite, self._dataset.model_copy(update={"path": draft.name})
        uses = fields_used([suite.targets, suite.scorers]) | self._plan.shown_fields
        try:
            for row in read_cases(dataset, draft.parent, uses=uses, outputs=self._plan.output_fields):
                yield row.case
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(self.path))) from None

    def _new_rows(self, items: Items, agree: int, present: Iterator[Case]) -> tuple[Promotion, list[Json]]:
        ids, questions = set[str](), set[str]()
        for case in present:
            if is_sampled(case):
                raise InputError(
                    f"--to {self._name}: is a sample, whose weights new cases would spoil; name another"
                )
            ids.add(case.id)
            questions.add(self._question(case.fields))
        promotion, rows = Promotion(), list[Json]()
        for rejection in rejections(items):
            row = promoted_case(rejection, items, self._plan)
            if rejection.votes < agree:
                promotion.too_few_labels += 1
            elif (question := self._question(row)) in questions:
                promotion.duplicates += 1
            else:
                if row["id"] in ids:
                    row["id"] += f"-{question[:8]}"
                ids.add(row["id"])
                questions.add(question)
                promotion.added.append(row["id"])
                promotion.same_answer_only += list(row["scorers"]) == ["not_again"]
                rows.append(row)
        return promotion, rows

    def _question(self, fields: Json) -> str:
        """Equal for cases that ask the same, whatever their letter case and spacing."""
        asked = fields_used(self._plan.spec.suite.targets) | {"input", "context"}
        if not any(name in fields for name in asked):
            asked = fields.keys() - self._plan.output_fields
        parts = {name: fields[name] for name in sorted(asked - set(_NOT_THE_QUESTION)) if name in fields}
        if len(chat := parts.get("input") or ()) == 1 and isinstance(chat, list):
            parts["input"] = chat[0].get("content")
        texts = {name: unicodedata.normalize("NFKC", as_text(value)) for name, value in parts.items()}
        return digest({name: text.casefold().split() for name, text in texts.items()})

    def _append(self, draft: Path, rows: list[Json]) -> None:
        columns = self._dataset.columns
        with draft.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            ending = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(ending)
            for row in rows:
                mapped = {name: value for name, value in row.items() if name not in columns}
                mapped |= {column: row[name] for name, column in columns.items() if name in row}
                file.write(orjson.dumps(mapped, option=orjson.OPT_APPEND_NEWLINE))
            file.flush()
            os.fsync(file.fileno())

    def _check(self, draft: Path, added: set[str], *, ungated: bool) -> None:
        """The file must read back, the suite must be able to run its new cases, and a gate must mind them."""
        profiles = Counter[tuple[Profile, tuple[str, ...] | None]]()
        new: set[Profile] = set()
        for case in self._cases(draft):
            place = f"the suite {self._plan.spec.suite.name} could not run the case '{case.id}'"
            profile = case_profile(self._plan, self._name, case, place, rehearse=case.id in added)
            profiles[profile, tuple(case.scorers) if "promoted" in case.fields else None] += 1
            new.update([profile] if case.id in added else ())
        if not (ungated or all(self._is_gated(profile, profiles) for profile in new)):
            gate = f"{{dataset: {self._name}, tag: {TAG}, min_pass_rate: 1}}"
            problem = "no gate would fail even if every promoted case did, so nothing was written"
            raise InputError(f"{problem}; add the gate {gate} to the suite, or pass --ungated")

    def _is_gated(self, profile: Profile, profiles: Counter[tuple[Profile, tuple[str, ...] | None]]) -> bool:
        """`profiles` counts cases by profile and, for promoted ones, by the scorers that they brought."""
        suite = self._plan.spec.suite
        for gate in gates_of(suite):
            if gate.min_pass_rate and gate.covers(profile, suite.aspects):
                counted = {gate.scorer} if gate.scorer else set(suite.aspects.get(gate.aspect or "", ()))
                covered = [
                    (own, n) for (other, own), n in profiles.items() if gate.covers(other, suite.aspects)
                ]
                passing = sum(n for own, n in covered if not own or (counted and counted.isdisjoint(own)))
                if passing / sum(n for _, n in covered) < gate.min_pass_rate:
                    return True
        return False


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The folder, since the file itself is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
