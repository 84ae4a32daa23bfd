"""Fills in a judge's JSON Schema, knowing nothing of the judge."""

from dataclasses import dataclass
from typing import Any

from ...schemas.base import Json
from .behaviour import Confidence

_GOOD_WORDS = {"pass", "yes", "true", "correct", "supported", "relevant", "met", "good"}
_BAD_WORDS = {"fail", "no", "false", "incorrect", "unsupported", "irrelevant", "unmet", "bad"}
_CONFIDENCE_AS_NUMBER = {"high": 0.95, "medium": 0.6, "low": 0.2}


@dataclass(frozen=True, slots=True)
class Verdict:
    root: Json
    passes: bool
    confidence: Confidence
    reason: str | None
    count: int
    """How many numbered things the request asks about."""

    def fill(self, schema: Any, name: str = "", entered: tuple[str, ...] = ()) -> Any:
        """`entered` holds the references above this point: recursion ends at an empty list or a null."""
        if not isinstance(schema, dict):
            return None
        if reference := schema.get("$ref"):
            if reference in entered:
                return None
            return self.fill(self._resolve(reference), name, (*entered, reference))
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            filled = (self.fill(option, name, entered) for option in options)
            return next((value for value in filled if value is not None), None)
        if "const" in schema:
            return schema["const"]
        if values := schema.get("enum"):
            if name == "confidence" and self.confidence in values:
                return self.confidence
            ranked = sorted((value for value in values if value is not None), key=_merit, reverse=True)
            return ranked[0 if self.passes else -1] if ranked else None
        return self._fill_type(schema, name, entered)

    def _fill_type(self, schema: Json, name: str, entered: tuple[str, ...]) -> Any:
        kind = schema.get("type", "object")
        if isinstance(kind, list):
            kind = next((each for each in kind if each != "null"), "null")
        match kind:
            case "object":
                properties = schema.get("properties", {})
                return {key: self.fill(value, key, entered) for key, value in properties.items()}
            case "array":
                item = self.fill(schema.get("items"), name, entered)
                if isinstance(item, dict) and "number" in item:
                    return [item | {"number": number} for number in range(1, self.count + 1)]
                length = min(schema.get("minItems") or 1, schema.get("maxItems", 1_000))
                return [] if item is None else [item] * length
            case "string" if name == "confidence":
                return self.confidence
            case "string":
                return self.reason or f"[simulated] This {'meets' if self.passes else 'misses'} the mark."
            case "number" if name == "confidence":
                return _CONFIDENCE_AS_NUMBER[self.confidence]
            case "number" | "integer":
                lowest = schema.get("minimum", 0)
                return schema.get("maximum", lowest + 1) if self.passes else lowest
            case "boolean":
                return self.passes
        return None

    def _resolve(self, reference: str) -> Any:
        target = self.root
        for step in reference.split("/")[1:]:
            target = target.get(step.replace("~1", "/").replace("~0", "~"), {})
        return target


def _merit(value: object) -> float:
    """Words that say nothing of merit tie, which leaves the first as best and the last as worst."""
    word = str(value).lower()
    try:
        return float(word)
    except ValueError:
        return (word in _GOOD_WORDS) - (word in _BAD_WORDS)
