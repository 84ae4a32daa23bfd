"""The shapes in which DeepEval, Ragas, Inspect and OpenAI Evals save their cases."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import FieldError
from .fields import parse_cell

# The first that a row has wins.
OTHER_NAMES = {
    "input": ("user_input", "question"),
    "expected": ("expected_output", "reference", "ground_truth", "ground_truths", "target", "ideal"),
    "context": ("retrieval_context", "retrieved_contexts", "contexts"),
    "expected_tools": ("reference_tool_calls",),
}
WRAPPERS = ("item", "sample")
METADATA = ("metadata", "additional_metadata")
_CALL_KEYS = {"input_parameters": "arguments", "inputParameters": "arguments", "output": "result"}


def unwrap_item(row: Json) -> list[str]:
    """OpenAI Evals puts the fields under `item`, and an output under `sample`. Returns the wrappers."""
    if not (isinstance(row.get("item"), dict) and row.keys() <= set(WRAPPERS)):
        return []
    wrappers = [name for name in WRAPPERS if isinstance(row.get(name), dict)]
    for fields in [row[name] for name in wrappers]:
        row.update(fields | row)
    return wrappers


def lift_metadata(row: Json, uses: Collection[str]) -> list[str]:
    """Makes a field of each entry that the suite uses and the row lacks. Returns their names."""
    lifted: list[str] = []
    for key in filter(row.__contains__, METADATA):
        if isinstance(row[key], str) and row[key].lstrip().startswith("{"):
            with suppress(FieldError):  # then it is only text
                row[key] = parse_cell(key, row[key])
        if isinstance(entries := row[key], dict):
            found = {name: entries[name] for name in uses if name in entries and name not in row}
            row.update(found)
            lifted += found
    return lifted


def read_alternatives(row: Json, copied: Collection[str]) -> list[str]:
    """A list in Inspect's `target` or OpenAI Evals' `ideal` holds answers of which any is right."""
    answers = row.get("expected")
    if not (("target" in copied or "ideal" in copied) and isinstance(answers, list) and answers):
        return []
    if not all(isinstance(answer, str) for answer in answers) or "expected_any" in row:
        return []
    row.update({"expected": answers[0]} if len(answers) == 1 else {"expected_any": True})
    return ["expected_any"]


def join_deepeval_trace(row: Json) -> list[str]:
    """DeepEval keeps an answer's tool calls beside it. Returns the fields that are part of the output."""
    calls = row.get("tools_called")
    calls = parse_cell("tools_called", calls) if isinstance(calls, str) else calls
    if isinstance(calls, list) and isinstance(row.get("actual_output"), str):
        row["actual_output"] = {"output": row["actual_output"], "tool_calls": list(map(_call, calls))}
    return ["tools_called"]


def _call(call: Any) -> Any:
    if not isinstance(call, dict):
        return call
    return {_CALL_KEYS.get(key, key): value for key, value in call.items() if value is not None}
