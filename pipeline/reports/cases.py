"""A case as it is shown: its targets side by side, and each one's repeats folded together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import orjson

from ...schemas.messages import is_conversation
from ...schemas.run import RunSpec
from ...schemas.trial import Trial
from ...schemas.work import Job
from ..store.results import NEVER_FINISHED

Pieces = list[tuple[str, str]]
"""Stretches of a text, each with "del", "ins" or ""."""
_WORDS = re.compile(r"[\u3000-\u9fff]|[^\W\u3000-\u9fff]+ ?|\s+|.", re.DOTALL)
_SENTENCES = re.compile(r"[^.。\n]+[.。\n]*|[.。\n]+")
_MOST_TOKENS = 600  # matching is quadratic
_LEAST_ALIKE = 0.3
_WORST_FIRST = ("fail", "error", "pass", "skipped")


def readable(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if is_conversation(value) and all(turn.keys() == {"role", "content"} for turn in value):
        return "\n".join(f"{turn['role']}: {readable(turn['content'])}" for turn in value)
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def diff(before: str, after: str) -> tuple[Pieces, Pieces]:
    """By word, or for long texts by sentence. Marking all of two unrelated texts would only hide them."""
    for pattern in (_WORDS, _SENTENCES) if before != after else ():
        old, new = pattern.findall(before), pattern.findall(after)
        if max(len(old), len(new)) > _MOST_TOKENS:
            continue
        matcher = SequenceMatcher(None, old, new)
        if matcher.ratio() < _LEAST_ALIKE:
            break
        steps = matcher.get_opcodes()
        return (
            [("" if step == "equal" else "del", "".join(old[i:j])) for step, i, j, _, _ in steps if i < j],
            [("" if step == "equal" else "ins", "".join(new[i:j])) for step, _, _, i, j in steps if i < j],
        )
    return [("", before)], [("", after)]


@dataclass
class Side:
    target: str
    trials: list[Trial]
    """The worst first, which stands for the rest."""

    @property
    def status(self) -> str:
        return self.trials[0].status

    @property
    def passed(self) -> int:
        return sum(trial.status == "pass" for trial in self.trials)


@dataclass
class ShownCase:
    spec: RunSpec
    job: Job
    kinds: Sequence[str]
    longest: int = 3000
    """Of any one text, in characters."""
    most: int = 20
    """Of repeats, and of the steps in a trace."""

    @cached_property
    def sides(self) -> list[Side]:
        # Until the engine has been over them, copied trials still carry another run's scores.
        known = self.job.known if self.job.revision else []
        trials = sorted(known, key=lambda trial: (_WORST_FIRST.index(trial.status), trial.repeat))
        sides = [Side(name, [t for t in trials if t.target == name]) for name in self.spec.borrowed]
        for name in self.spec.targets if "waiting" not in self.kinds else ():
            own = [trial for trial in trials if trial.target == name]
            sides.append(Side(name, own or [Trial(target=name, output=NEVER_FINISHED)]))
        return [side for side in sides if side.trials]

    @cached_property
    def marked(self) -> dict[str, Pieces]:
        """Each side's output, with what differs from its baseline's."""
        texts = {side.target: side.trials[0].output.text[: self.longest] for side in self.sides}
        marked: dict[str, Pieces] = {}
        for old, new in self.spec.pairs:
            if old in texts and new in texts:
                before, after = diff(texts[old], texts[new])
                marked = {old: before, new: after} | marked
        return {name: [("", text)] for name, text in texts.items()} | marked

    def mentions(self, text: str) -> bool:
        """The file's own filter searches the same texts: those marked `data-text` in the template."""
        return any(text.lower() in held.lower() for held in self._texts())

    def _texts(self) -> Iterator[str]:
        case = self.job.case
        yield from (case.id, readable(case.input), readable(case.expected))
        for trial in (trial for side in self.sides for trial in side.trials):
            yield from (trial.output.text, trial.output.error or "")
            yield from (score.reason for score in trial.scores.values())
