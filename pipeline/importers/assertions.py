"""promptfoo's assertions as scorers."""

import re
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import yaml
from jinja2 import TemplateError

from ...schemas.base import Json, as_text
from ...schemas.case import Case
from ...schemas.errors import InputError, choices
from ...workers.checks.structure import ValidJson
from ...workers.kinds import make_scorer
from ...workers.templates import fields_used, render
from ..datasets.files import read_text
from .dialects import as_jinja, as_python_pattern, literal, split_at_commas
from .prompts import may_be_absent
from .providers import Provider, Providers
from .scripts import Scripts
from .sheets import ASSERTION_TYPES
from .sources import DATA_ENDINGS, FILE, Loss, Node, read_data, unused
from .tests import Test

_KEYS = ("type", "value", "threshold", "weight", "metric", "provider", "config", "assert", "description")
_LACKING = ("transform", "contextTransform", "rubricPrompt", "normalizeUnicode")
_CONTAINS = re.compile(r"(i?)contains(?:-(any|all))?")
_DRAFT_7 = re.compile(r'"dependencies":|"items":\[')
_EMBEDDINGS = "openai:text-embedding-3-large"


@dataclass
class Shared:
    """What the assertions of all tests draw on."""

    folder: Path
    providers: Providers
    scripts: Scripts
    renamed: dict[str, str]
    shown: list[str]
    """The fields that tell a judge what was asked, where no `input` does."""
    has_echo: bool
    chosen_judge: Provider | None
    default_judge: Provider | None
    judge: Provider | None = None


def todo(losses: list[Loss]) -> Json:
    return {"type": "todo", "reason": "; ".join(map(str, dict.fromkeys(losses)))}


class Scorers:
    """Those of one test. What cannot be carried over becomes a `todo`, which never passes."""

    def __init__(self, shared: Shared, test: Test, fields: Json) -> None:
        self.losses: list[Loss] = []
        self._shared, self._test, self._fields = shared, test, fields
        self._case = Case(id="", input="").model_copy(update=fields)

    def read(self) -> dict[str, Json]:
        scorers = self._each(self._test.assertions)
        if self._test.threshold is not None and scorers:
            group = {"type": "weighted", "min": self._test.threshold, "scorers": scorers}
            try:
                return {"overall": self._checked(group)}
            except InputError as error:
                return {
                    "overall": self._lost([self._test.node.loss(f"its threshold cannot be kept: {error}")])
                }
        for settings in scorers.values():
            if settings.pop("weight", 1) == 0:
                settings["advisory"] = True
        return scorers

    def _lost(self, losses: list[Loss]) -> Json:
        self.losses += losses
        return todo(losses)

    def _each(self, nodes: list[Node]) -> dict[str, Json]:
        scorers: dict[str, Json] = {}
        for node in nodes:
            name, weight = "assertion", 1
            try:
                strays = list(node.strays(_KEYS, _LACKING))
                name = as_text(node["metric"].value or node["type"].value or name).replace("@", " at ")
                weight = node["weight"].number(1)
                settings = self._lost(strays) if strays else self._checked(self._scorer(node))
            except (InputError, TemplateError) as error:
                settings = self._lost([node.loss(str(error))])
            scorers[unused(name, scorers)] = settings | ({} if weight == 1 else {"weight": weight})
        return scorers

    def _checked(self, settings: Json) -> Json:
        scorer = make_scorer(settings)
        scorer.expectation(self._case)
        if isinstance(scorer, ValidJson) and scorer.json_schema is not None:
            _ = scorer.validator
        return settings

    def _scorer(self, node: Node) -> Json:
        kind = node["type"].text()
        negated = {"negate": True} if kind.startswith("not-") else {}
        return self._positive(kind.removeprefix("not-"), node) | negated

    def _positive(self, kind: str, node: Node) -> Json:
        threshold = node["threshold"].number()
        if contains := _CONTAINS.fullmatch(kind):
            matching = {"value": self._items(node), "match": contains[2]} if contains[2] else self._text(node)
            return {"type": "contains"} | matching | ({"ignore_case": True} if contains[1] else {})
        match kind:
            case "equals":
                return self._equals(node)
            case "starts-with":
                return {"type": "starts_with", **self._text(node), "trim": False}
            case "regex":
                return {"type": "regex", "pattern": literal(as_python_pattern(self._plain(node["value"])))}
            case "is-json" | "contains-json":
                return {"type": "json" if kind == "is-json" else "contains_json"} | self._schema(node)
            case "word-count":
                count = self._value(node["value"])
                bounds: Json = count if isinstance(count, dict) else {"min": count, "max": count}
                return {"type": "length", "unit": "words"} | bounds
            case "latency" | "cost":
                if threshold is None or self._shared.has_echo:
                    raise InputError(f"{kind} needs a threshold, and a provider other than echo")
                return {"type": kind} | (
                    {"max_s": threshold / 1000} if kind == "latency" else {"max_usd": threshold}
                )
            case "python":
                code = node["value"].text()
                function = self._shared.scripts.reference(
                    code if node["value"].is_file else self._rendered(code)
                )
                extras = {
                    key: node[key].value for key in ("threshold", "config") if node[key].value is not None
                }
                return {"type": "promptfoo_python", "function": function} | extras
            case "llm-rubric" | "model-graded-closedqa":
                return self._rubric(node, threshold)
            case "similar":
                if (
                    node["provider"].value
                    or self._test.option("provider")
                    or isinstance(node["value"].value, list)
                ):
                    raise InputError("write a `similarity` scorer with one value and your embedding model")
                least = 0.75 if threshold is None else threshold
                return {
                    "type": "similarity",
                    "value": self._template(node["value"]),
                    "model": _EMBEDDINGS,
                    "min": least,
                }
            case "assert-set":
                least = {} if threshold is None else {"min": threshold}
                return {"type": "weighted", **least, "scorers": self._each(node["assert"].items())}
            case "javascript" | "ruby":
                raise InputError(f"{kind} is not run; write it as a check or a `python` scorer")
            case _ if kind in (*ASSERTION_TYPES, "select-best", "max-score", "human") or ":" in kind:
                raise InputError(f"{kind} has no exact counterpart; choose a scorer for it")
            case _:
                close = choices(kind, ASSERTION_TYPES)
                raise InputError(f"there is no assertion '{kind}'; {close if '?' in close else 'correct it'}")

    def _equals(self, node: Node) -> Json:
        value = self._value(node["value"])
        if value == "":
            return {"type": "regex", "pattern": r"^\Z"}
        if isinstance(value, list | dict):
            return {"type": "equals", "value": _literals(value)}
        return {"type": "equals", "value": self._template(node["value"]), "trim": False}

    def _text(self, node: Node) -> Json:
        value = self._template(node["value"])
        # In a list of one, a value that looks like a list is still one text.
        return {"value": [value] if self._plain(node["value"]).lstrip().startswith("[") else value}

    def _items(self, node: Node) -> list[str]:
        if isinstance(node["value"].value, list):
            return [self._template(item) for item in node["value"].items()]
        value = self._value(node["value"])
        return _literals(value if isinstance(value, list) else split_at_commas(self._plain(node["value"])))

    def _schema(self, node: Node) -> Json:
        schema = self._value(node["value"])
        try:
            schema = yaml.safe_load(schema) if isinstance(schema, str) else schema
        except yaml.YAMLError:
            raise InputError("its schema is neither JSON nor YAML") from None
        if isinstance(schema, dict) and _DRAFT_7.search(as_text(schema)):
            schema = {"$schema": "http://json-schema.org/draft-07/schema#"} | schema
        return {"schema": schema} if schema else {}

    def _rubric(self, node: Node, threshold: float | None) -> Json:
        shared = self._shared
        named = node["provider"] if node["provider"].value else self._test.options.get("provider")
        judge = shared.chosen_judge or (shared.providers.read(named) if named else shared.default_judge)
        if not (judge and judge.model):
            raise InputError("no model is named to grade it; import again with --judge MODEL")
        shared.judge = shared.judge or judge
        if (judge.model, judge.params) != (shared.judge.model, shared.judge.params):
            raise InputError(
                f"a suite has one judge, here {shared.judge.model}; choose it with --judge MODEL"
            )
        scale = (
            {"scale": "1-5", "pass_at": max(2, ceil(1 + 4 * threshold))}
            if threshold
            else {"scale": "pass-fail"}
        )
        shown = {"show": shared.shown} if shared.shown else {}
        return {"type": "rubric", "criteria": {"rubric": self._template(node["value"])}} | scale | shown

    def _template(self, node: Node) -> str:
        """As it was written, if evalfleet makes the same of it; else the text that it comes to."""
        text = self._plain(node)
        if isinstance(node.value, str) and not node.is_file:
            template = as_jinja(node.value, self._shared.renamed)
            used = [self._fields.get(name) for name in fields_used(template)]
            if "{%" not in template and all(as_text(value or "").strip() for value in used):
                return template
        return literal(text)

    def _plain(self, node: Node) -> str:
        value = self._value(node)
        if value is None or isinstance(value, list | dict):
            raise InputError("its value should be one text or number")
        return as_text(value)

    def _value(self, node: Node) -> Any:
        if isinstance(node.value, list):
            return [self._value(item) if isinstance(item.value, str) else item.value for item in node.items()]
        if not node.is_file:
            return self._rendered(node.value) if isinstance(node.value, str) else node.value
        path = self._shared.folder / node.value.removeprefix(FILE)
        if path.suffix not in (*DATA_ENDINGS, ".txt"):
            raise InputError("its value comes from code, which is not run; write the value itself")
        return read_text(path).strip() if path.suffix == ".txt" else read_data(path).value

    def _rendered(self, text: str) -> str:
        template = as_jinja(text, self._shared.renamed)
        return render(template, blanks(template, self._fields) | self._fields)


def blanks(templates: object, fields: Json) -> Json:
    """promptfoo renders a variable that a test lacks as nothing."""
    absent = sorted(fields_used(templates) - fields.keys())
    if foreign := [name for name in absent if name in ("env", "_conversation")]:
        raise InputError(f"templates cannot read {foreign[0]}; put the value in the case")
    return {name: "" for name in absent if not may_be_absent(name, templates)}


def _literals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _literals(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_literals, value))
    return literal(value) if isinstance(value, str) else value
