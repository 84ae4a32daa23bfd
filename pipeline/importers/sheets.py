"""promptfoo's tests as rows of a table."""

import re
from contextlib import suppress
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import InputError
from .dialects import split_at_commas
from .sources import FILE

ASSERTION_TYPES = """
agent-rubric answer-relevance bleu classifier contains contains-all contains-any contains-html contains-json
contains-sql contains-xml context-faithfulness context-recall context-relevance conversation-relevance cost
equals factuality finish-reason g-eval gleu guardrails icontains icontains-all icontains-any is-html is-json
is-refusal is-sql is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call is-xml
javascript latency levenshtein llm-rubric pi meteor model-graded-closedqa model-graded-factuality moderation
perplexity perplexity-score python regex rouge-l rouge-n rouge-s ruby similar similar:cosine similar:dot
similar:euclidean starts-with tool-call-f1 skill-used trajectory:goal-success trajectory:tool-args-match
trajectory:step-count trajectory:tool-sequence trajectory:tool-used trace-error-spans trace-span-count
trace-span-duration search-rubric webhook word-count
""".split()  # noqa: SIM905
_LONGEST_FIRST = "|".join(sorted(ASSERTION_TYPES, key=len, reverse=True))
_CELL = re.compile(rf"((?:not-)?(?:{_LONGEST_FIRST}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_SHORT_FORMS = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_CONFIG = re.compile(r"__config:__expected(\d*):threshold")


def row_as_test(row: Json) -> Json:
    test: Json = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    for column, cell in row.items():
        if column.startswith("_expected") or (column.startswith("__") and not cell.strip()):
            test |= {column: cell} if cell.strip() else {}  # one underscore is a slip that loses a check
        elif column.startswith("__expected"):
            test["assert"].append(_assertion(cell.strip()))
        elif column in ("__prefix", "__suffix"):
            test["options"][column[2:]] = cell
        elif column in ("__description", "__providerOutput", "__threshold"):
            test[column[2:]] = _number(cell) if column == "__threshold" else cell
        elif column.startswith("__metadata:"):
            name = column.partition(":")[2]
            items = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell)]
            test["metadata"][name.removesuffix("[]")] = items if name.endswith("[]") else cell
        elif not column.startswith("__"):
            test["vars"][column] = cell
        elif column != "__metric" and not _CONFIG.fullmatch(column):
            test[column] = cell  # to be listed as an unknown key
    for number, assertion in enumerate(test["assert"], 1):
        assertion["metric"] = row.get("__metric")
        for column, cell in row.items():
            if (config := _CONFIG.fullmatch(column)) and int(config[1] or 1) == number and cell.strip():
                assertion["threshold"] = _number(cell)
    return test


def _assertion(cell: str) -> Json:
    head, colon, rest = cell.partition(":")
    if colon and head in _SHORT_FORMS:
        return {"type": _SHORT_FORMS[head], "value": rest.strip()}
    if cell.startswith(FILE) and re.search(r"\.py(:|$)", cell):
        return {"type": "python", "value": cell}
    if not (parts := _CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    assertion: Json = {"type": parts[1], "value": parts[3] and parts[3].strip()}
    if parts[1].endswith(("-any", "-all")):
        with suppress(InputError):  # it is raised again, and listed, when the assertion is read
            assertion["value"] = split_at_commas(parts[3] or "")
    if parts[2] or parts[1].endswith("similar"):
        assertion["threshold"] = float(parts[2] or 0.8)
    return assertion


def _number(cell: str) -> Any:
    with suppress(ValueError):
        return float(cell)
    return cell
