"""The user's own Python function as a scorer."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any

from pydantic import Field

from ...schemas.base import Json, storable
from ...schemas.case import Case
from ...schemas.errors import InputError
from ...schemas.traces import as_json
from ...schemas.trial import Score
from ...schemas.validation import at
from ..masking import Mask
from ..scorer import Scorer, Subject
from ..toolbox import Toolbox
from ..user_code import Reference
from ..user_threads import describe, run_function


class UserFunction(Scorer):
    function: Reference
    timeout_s: float = Field(default=60, gt=0)
    _function: Callable[..., Any]
    _code: dict[str, str]
    _mask: Mask

    @abstractmethod
    def score_of(self, returned: Any) -> Score:
        """From what the function returned, or from its AssertionError."""

    def second_argument(self, case: Case) -> Json:
        return case.fields

    def set_up(self, toolbox: Toolbox) -> None:
        with at("function"):
            self._function, self._code = toolbox.code.function(self.function)
            try:
                inspect.signature(self._function, follow_wrapped=False).bind("output", "case")
            except (TypeError, ValueError):
                raise InputError(f"{self.function} should take two arguments: (output, case)") from None
        self._mask = Mask()  # after the file has run, since it may load keys into the environment

    def instrument(self) -> object:
        return [super().instrument(), self._code]

    async def score(self, subject: Subject) -> Score:
        if subject.known and subject.known.status != "error":
            return subject.known
        try:
            async with subject.caller.brake.deadline(self.timeout_s):
                score = await self._called(subject)
        except TimeoutError:
            return Score(status="error", reason=f"{self.function} took over {self.timeout_s:g} s")
        score.reason = self._mask(score.reason)
        return score

    async def _called(self, subject: Subject) -> Score:
        fields = as_json(self.second_argument(subject.case))  # a copy, since other scorers read them too
        try:
            returned = await run_function(self._function, subject.output.text, fields)
        except AssertionError as error:
            returned = error
        except Exception as error:
            return Score(status="error", reason=storable(f"{self.function} raised {describe(error)}"))
        return self.score_of(returned)


class Function(UserFunction):
    """Calls `function(output, case)` with the answer's text and the case's fields.

    It returns a bool or a number from 0 to 1, alone or in a pair with a reason.
    A failed `assert` is a fail; any other exception is an error.
    """

    kind = "python"
    min: float = Field(default=1, gt=0, le=1)
    """The number that passes."""

    def score_of(self, returned: Any) -> Score:
        if isinstance(returned, AssertionError):
            returned = (False, str(returned) or "an assertion failed")
        is_pair = isinstance(returned, tuple) and len(returned) == 2
        value: Any
        value, reason = returned if is_pair else (returned, f"returned {returned!r}")
        value = float(value) if getattr(value, "shape", None) == () else value  # NumPy's scalars
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            problem = f"{self.function} returned {value!r:.80}, not a bool or a number from 0 to 1"
            return Score(status="error", reason=storable(problem))
        return self.oriented(Score.of(float(value) >= self.min, storable(str(reason)), float(value)))
