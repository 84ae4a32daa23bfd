"""Python assertions that were written for promptfoo."""

import math
from contextlib import suppress
from typing import Any

import orjson
from pydantic import Field

from ...schemas.base import Json, storable
from ...schemas.case import Case
from ...schemas.trial import Score
from .function import UserFunction

RENAMED = "var_"
"""Goes before a variable whose own name means something else in a case, such as `id`."""


class PromptfooPython(UserFunction):
    """Calls `function(output, context)`, where the context has `vars` and `config`."""

    kind = "promptfoo_python"
    threshold: float | None = None
    """The number that passes. Without it, any above 0 does."""
    config: Json = Field(default_factory=dict)

    def second_argument(self, case: Case) -> Json:
        renamed = {name.removeprefix(RENAMED): value for name, value in case.fields.items()}
        own = {name: renamed[name] for name in renamed if RENAMED + name in case.fields}
        return {"vars": case.fields | own, "config": self.config}

    def score_of(self, returned: Any) -> Score:
        if isinstance(returned, AssertionError):  # a failure even under `not-`
            return Score.of(False, storable(str(returned)) or "an assertion failed")
        if isinstance(returned, str):
            with suppress(ValueError):
                returned = orjson.loads(returned if returned.startswith("{") else returned.lower())
        if isinstance(returned, bool):
            return self.oriented(Score.of(returned, f"returned {returned}"))
        result: Json = returned if isinstance(returned, dict) else {"score": returned, "pass": True}
        verdict = result.get("pass", result.get("pass_"))
        number = result.get("score", verdict)
        if not (isinstance(verdict, bool) and isinstance(number, int | float) and math.isfinite(number)):
            problem = f"returned {returned!r:.80}, not a bool, a number or a dict with pass and score"
            return Score(status="error", reason=storable(f"{self.function} {problem}"))
        enough = (result is returned or number > 0) if self.threshold is None else number >= self.threshold
        reason = storable(str(result.get("reason") or f"returned {number}"))
        # Under `not-` promptfoo turns the verdict and keeps the number.
        return Score.of((verdict and enough) != self.negate, reason, min(1, max(0, float(number))))
