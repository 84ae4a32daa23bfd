"""What a run leaves behind when it goes into a file, and again when it comes out of one."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import orjson

from ...schemas.base import Json, as_text
from ...schemas.dataset import Dataset
from ...schemas.run import Run, RunSpec
from ...schemas.suite import Suite
from ...workers.masking import Mask
from ...workers.user_code import LOADED

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FOLDERS = r"(?:/[\w.@+~-]+)"
_ADDRESS = r"https?://[^\s'\")]+"
_OUR_WORDS = ("reason", "function")
# What is kept is listed, so that a new setting stays out until someone has thought about it.
_SUITE_KEYS = ("name", "goal", "unlabelled", "judges", "scorers", "aspects", "segments", "gates", "repeats")
_SPEC_KEYS = ("selection", "outputs_from", "baseline", "simulated_outputs", "notices", "origin")


def inert_spec(spec: RunSpec) -> RunSpec:
    """With no endpoint, key variable, command or prompt, and no folder."""
    datasets = {
        name: Dataset(path=PurePath(dataset.path).name or "(a sample of logs)", columns=dataset.columns)
        for name, dataset in spec.suite.datasets.items()
    }
    targets = {name: _inert_target(settings) for name, settings in spec.suite.targets.items()}
    suite = Suite(
        datasets=datasets, targets=targets, **{key: getattr(spec.suite, key) for key in _SUITE_KEYS}
    )
    return RunSpec(suite=suite, **{key: getattr(spec, key) for key in _SPEC_KEYS})


def inert_scorers(names: Iterable[str]) -> dict[str, Json]:
    """A case's own scorers refuse to run. Dropping them would let a rescore pass without them."""
    return {name: {"type": "python", "function": LOADED + name} for name in names}


def _inert_target(settings: Json) -> Json:
    kept = [{key: settings[key]} for key in ("recorded", "model") if isinstance(settings.get(key), str)]
    return kept[0] if kept else {"recorded": "(an application)"}


class Scrubber:
    """Paths go from messages only. Cases and answers keep theirs, since they may be scored again."""

    def __init__(self, run: Run, home: Path) -> None:
        suite = run.spec.suite
        keys = [model.api_key_env for model in suite.models.values() if model.api_key_env]
        self._mask = Mask([*keys, *_VARIABLE.findall(as_text(suite.targets))])
        # Named outright, since they may hold spaces.
        known = {str(Path(run.suite_path).parent), str(home), str(Path.cwd()), str(Path.home())} - {"/"}
        roots = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        self._places = re.compile(
            rf"{_ADDRESS}|(?<![\w.<])(?:(?:{roots}){_FOLDERS}*(?=/)|(?:{roots})\b|{_FOLDERS}+(?=/))"
        )

    def secrets(self, record: Json) -> Json:
        """Few records hold one, and their JSON tells which: `Mask` knows a secret escaped once, but not twice."""
        text = as_text(record)
        return self._mask(orjson.loads(text)) if "\\\\" in text or self._mask(text) != text else record

    def trial(self, output: bytes, scores: bytes) -> Json:
        """From a trial's stored JSON."""
        said, scored = orjson.loads(output), orjson.loads(scores)
        for name in said.keys() & {"error", "crash"}:
            said[name] = self.message(said[name])
        return {"output": said, "scores": self.scores(scored) if b"/" in scores else scored}

    def message(self, text: str) -> str:
        return self._places.sub("…", text)

    def scores(self, value: Any) -> Any:
        """Of scores, or of scorers' settings."""
        if isinstance(value, dict):
            return {
                key: self.message(item) if key in _OUR_WORDS and isinstance(item, str) else self.scores(item)
                for key, item in value.items()
            }
        return [self.scores(item) for item in value] if isinstance(value, list) else value
