"""A whole promptfoo configuration as a suite, its cases and its inline Python."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from jinja2 import TemplateError

from ...schemas.base import Json, as_text
from ...schemas.dataset import Dataset
from ...schemas.errors import InputError
from ...schemas.judges import Judge
from ...schemas.validation import at, validate
from ...workers.checks.promptfoo_python import RENAMED
from ...workers.templates import fields_used, fill, render, strings_in
from ..datasets.cases import KNOWN_FIELDS, read_cases
from ..datasets.names import folded
from ..datasets.other_tools import OTHER_NAMES
from ..suites.suite_file import SuiteFile
from .assertions import Scorers, Shared, blanks, todo
from .dialects import as_jinja
from .prompts import LOOKS_LIKE_CHAT, read_prompts
from .providers import Provider, Providers, pasted_secrets
from .scripts import Scripts
from .sources import Findings, Loss, Node, noting, read_data, unused
from .tests import Test, read_tests
from .writing import as_yaml, without_keys, write_new

_KEYS = ("description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios", "env")
_RUN_KEYS = ("evaluateOptions", "commandLineOptions")
_NO_BEARING = ("$schema", "tags", "metadata", "outputPath", "sharing", "writeLatestResults")
_LACKING = ("redteam", "extensions", "nunjucksFilters", "derivedMetrics", "tracing")
_RUN_OPTIONS = ("repeat", "maxConcurrency", "delay", "cache", "showProgressBar", "share", "table", "verbose")
_INPUTS = ("input", *OTHER_NAMES["input"])
_SAME_MEANING = (*_INPUTS, "expected", *OTHER_NAMES["expected"], "context", *OTHER_NAMES["context"])
_TAKEN = {*map(folded, (*KNOWN_FIELDS, "metadata", "expected_any", "prompt_prefix", "prompt_suffix"))}
_INSERTED = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_API_KEY = re.compile(r"(api[ _-]?key|authorization)$", re.IGNORECASE)  # a `password` may be made up
_ANSWERED = {"type": "regex", "pattern": "^"}
_KEY_INSIDE = "something with the form of a key was replaced by [key removed]"


@dataclass
class Imported:
    files: list[Path]
    cases: int
    targets: int
    losses: list[str]
    notes: list[str]


def import_promptfoo(config: Path, out: Path, judge: str | None = None) -> Imported:
    if out.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out {out} should name a YAML file, as in evals/suite.yaml")
    with at("--judge"):
        chosen = Provider(judge, validate(Judge, judge).model) if judge else None
    root = read_data(config)
    if not isinstance(root.value, dict):
        raise InputError(f"{config}: is not a promptfoo configuration, with prompts, providers and tests")
    return _Conversion(root, out, chosen).write()


class _Conversion:
    def __init__(self, root: Node, out: Path, judge: Provider | None) -> None:
        self.root, self.out = root, out
        self.found = found = Findings()
        self.lost: list[Loss] = []
        folder = root.file.parent
        found.blocking += root.strays((*_KEYS, *_RUN_KEYS, *_NO_BEARING), _LACKING)
        providers = Providers(folder, root["env"], found)
        listed = providers.read_all(root["providers" if root["providers"].value else "targets"])
        self.prompts = read_prompts(root["prompts"], folder, found.blocking)
        self.tests = list(read_tests(root, folder, found.blocking))
        for what, some in {"provider": listed, "prompt": self.prompts, "test": self.tests}.items():
            if not some:
                causes = "".join(
                    f"; {loss}" for loss in without_keys([*map(str, found.blocking)], found.secrets)
                )
                raise InputError(f"{root.file}: has no {what} to import, so nothing was written{causes}")
        self.renamed = _renamed(self.tests, fields_used([prompt.settings({}) for prompt in self.prompts]))
        self.affixes = [
            name for name in ("prefix", "suffix") if any(test.option(name) for test in self.tests)
        ]
        around = {name: f"{{{{ prompt_{name} }}}}" for name in self.affixes}
        self.asks = [prompt.settings(self.renamed, **around) for prompt in self.prompts]
        self.echoes: dict[str, Json] = {}
        self.targets = self._targets(listed)
        asked = sorted(fields_used([prompt.settings(self.renamed) for prompt in self.prompts]))
        given = {name for test in self.tests for name in self._variables(test)}
        found.notes += [f"No test sets the prompt's '{name}'." for name in asked if name not in given]
        asked = [name for name in asked if all(name in self._variables(test) for test in self.tests)]
        self.input = next((name for name in _INPUTS if name in asked), None)
        if len(asked) == 1 and all(isinstance(test.variables.get(asked[0]), str) for test in self.tests):
            self.input = asked[0]
        if any("input" in test.variables for test in self.tests):
            self.input = "input" if "input" in asked else None
        self.shared = Shared(
            folder,
            providers,
            Scripts(folder, out.with_name(re.sub(r"\W", "_", out.stem) + "_checks.py")),
            self.renamed,
            shown=[name for name in asked if name != self.input],
            has_echo=bool(self.echoes),
            chosen_judge=judge,
            default_judge=next((Provider(one.name, one.model) for one in listed if one.model), None),
        )

    def _targets(self, providers: list[Provider]) -> dict[str, Json]:
        targets: dict[str, Json] = {}
        for provider in providers:
            for prompt, ask in zip(self.prompts, self.asks, strict=True):
                parts = [provider.name] * (len(providers) > 1 or len(self.prompts) == 1)
                name = "/".join(parts + [prompt.name] * (len(self.prompts) > 1)).replace("@", "-")
                if provider.model:
                    target = {"model": provider.model, **ask} | (
                        {"params": provider.params} if provider.params else {}
                    )
                else:
                    names = [*self.echoes, *{name for test in self.tests for name in test.variables}]
                    target = {"recorded": unused("echoed", names)}
                    self.echoes[target["recorded"]] = ask
                targets[unused(name, targets)] = target
        return targets

    def _variables(self, test: Test) -> Json:
        return {self.renamed.get(name, name): value for name, value in test.variables.items()}

    def _fields(self, test: Test) -> Json:
        fields = self._variables(test)
        for name in self.affixes:
            fields[f"prompt_{name}"] = ""
            if test.option(name):
                with noting(test.losses, test.options[name]):
                    if any("messages" in ask for ask in self.asks):
                        raise InputError("text cannot be put around chat messages; put it in a message")
                    template = as_jinja(test.options[name].text(), self.renamed)
                    try:
                        fields[f"prompt_{name}"] = render(template, blanks(template, fields) | fields)
                    except TemplateError as error:
                        raise InputError(f"the template is broken ({error})") from None
        for prompt, ask in zip(self.prompts, self.asks, strict=True):
            with noting(test.losses, prompt.node):
                fields |= blanks(ask, fields)
                self._rehearse(ask, fields)
        for name, ask in self.echoes.items():
            fields[name] = None
            with noting(test.losses, test.node):
                fields[name] = _echoed(ask, fields)
        if not (self.input or self.shared.shown or "input" in fields):
            fields["input"] = list(strings_in(self.asks[0]))[-1]
        return fields | ({"metadata": test.metadata} if test.metadata else {})

    def _rehearse(self, ask: Json, fields: Json) -> None:
        for name in (name for text in strings_in(ask) for name in _INSERTED.findall(text)):
            if isinstance(fields.get(name), list | dict):
                raise InputError(
                    f"'{name}' is a list or an object, which evalfleet writes as JSON and promptfoo does not"
                )
        fill(ask, fields)
        if "prompt" in ask and any("model" in target for target in self.targets.values()):
            text = render(ask["prompt"], fields)
            if LOOKS_LIKE_CHAT.match(text) or not text.strip():
                raise InputError(
                    "for some tests it is empty or turns into chat messages; give those an input"
                )

    def _cases(self) -> list[Json]:
        cases: list[Json] = []
        seen = Counter[str]()
        for test in self.tests:
            fields = self._fields(test)
            own = [test.variables, test.metadata, [node.value for node in test.assertions]]
            self.found.secrets |= pasted_secrets(own, _API_KEY)
            reader = Scorers(self.shared, test, fields)
            scorers = reader.read()
            if all(settings.get("advisory") for settings in scorers.values()) and not test.losses:
                self.found.notes.append(
                    "Tests with no assertion that counts pass on any answer, by `answered`."
                )
                scorers[unused("answered", scorers)] = _ANSWERED
            cases.append({"id": " ".join(test.description.split()) or "test", **fields, "scorers": scorers})
            self.lost += reader.losses
            if not any(one["type"] == "todo" and not one.get("advisory") for one in scorers.values()):
                test.losses += reader.losses  # with no weight, or in a group, a todo could be outvoted
        for index, test in enumerate(self.tests):  # now every grader's pasted key is known
            case = without_keys(cases[index], self.found.secrets)
            if case != cases[index]:
                test.losses.append(test.node.loss(_KEY_INSIDE))
            if test.losses:
                case["scorers"][unused("not_imported", case["scorers"])] = self._todo(test.losses)
            self.lost += test.losses
            seen[case["id"]] += 1
            if seen[case["id"]] > 1 or not test.description:
                case["id"] += f" #{seen[case['id']]}"
            cases[index] = case
        return cases

    def _todo(self, losses: list[Loss]) -> Json:
        return without_keys(todo(losses), self.found.secrets)

    def _suite(self, dataset: Json, scorers: dict[str, Json]) -> Json:
        shared, judge = self.shared, self.shared.judge
        if judge and judge is shared.default_judge:
            self.found.notes.append(f"No grader was named, so {judge.model} judges; see `judges`.")
        if judge and not scorers:  # or a rubric would be added by default
            scorers["answered"] = _ANSWERED
        used = {judge and judge.model, *(target.get("model") for target in self.targets.values())}
        suite = {
            "name": " ".join(as_text(self.root["description"].value or self.out.stem).split()),
            "datasets": {"tests": dataset if len(dataset) > 1 else dataset["path"]},
            "targets": self.targets,
            "judges": judge
            and {"strong": {"model": judge.model, "params": judge.params} if judge.params else judge.model},
            "models": {name: own for name, own in shared.providers.models.items() if own and name in used},
            "scorers": scorers,
            # By default a gate passes over the first target, and promptfoo fails on any.
            "gates": [{"target": name, "min_pass_rate": 1} for name in self.targets],
        }
        for key in _RUN_KEYS:
            with noting(self.found.blocking, self.root[key]):
                self.found.blocking += self.root[key].strays(_RUN_OPTIONS)
                suite["repeats"] = self.root[key]["repeat"].number() or suite.get("repeats")
        return suite

    def write(self) -> Imported:
        found, cases_path = self.found, self.out.with_name(f"{self.out.stem}.cases.yaml")
        cases = self._cases()
        dataset: Json = {"path": cases_path.name}
        if self.input and self.input != "input":
            dataset["columns"] = {"input": self.input}
        plain = [self._suite(dataset, _take_common(cases)), self.shared.scripts.source()]
        suite, code = without_keys(plain, found.secrets)
        if [suite, code] != plain:
            found.blocking.append(self.root.loss(f"in a prompt, a provider or Python code, {_KEY_INSIDE}"))
        if found.blocking:
            taken = {name for case in [suite, *cases] for name in case.get("scorers", ())}
            suite["scorers"][unused("not_imported", taken)] = self._todo(found.blocking)
        files = {self.out: as_yaml({key: value for key, value in suite.items() if value})}
        files[cases_path] = "\n".join(as_yaml([case]) for case in cases)
        write_new(files := files | ({self.shared.scripts.module: code} if code else {}))
        losses = [*map(str, dict.fromkeys([*found.blocking, *self.lost, *found.keys]))]
        try:
            SuiteFile(self.out)
            for _ in read_cases(Dataset.model_validate(dataset), self.out.parent):
                pass
        except InputError as error:
            losses.append(str(error))
        losses, notes = without_keys([losses, [*dict.fromkeys(found.notes)]], found.secrets)
        return Imported(list(files), len(cases), len(self.targets), losses, notes)


def _renamed(tests: list[Test], in_prompts: set[str]) -> dict[str, str]:
    """Variables whose names mean something else in a case."""
    names = in_prompts.union(*(test.variables for test in tests))
    nested = {
        name for test in tests for name, value in test.variables.items() if isinstance(value, list | dict)
    }
    return {
        name: RENAMED + name
        for name in names
        if folded(name) in _TAKEN
        and (name not in _SAME_MEANING or (name in nested and name not in ("context", "expected")))
    }


def _echoed(ask: Json, fields: Json) -> Any:
    if "messages" in ask:
        return {"output": orjson.dumps(fill(ask["messages"], fields), option=orjson.OPT_INDENT_2).decode()}
    text = render(ask["prompt"], fields)
    # Wrapped, JSON is the answer to the letter and cannot be taken for a trace.
    return {"output": text} if text.lstrip().startswith(("[", "{")) else text


def _take_common(cases: list[Json]) -> dict[str, Json]:
    """Moves the scorers that every case has to the suite."""
    common = {
        name: settings
        for name, settings in cases[0]["scorers"].items()
        if all(case["scorers"].get(name) == settings for case in cases)
    }
    for case in cases:
        if own := {name: settings for name, settings in case.pop("scorers").items() if name not in common}:
            case["scorers"] = own
    return common
