"""What every target has in common."""

from abc import abstractmethod
from typing import Any, ClassVar

from ...schemas.base import Equipped
from ...schemas.case import Case
from ...schemas.trial import Output
from ..calls.caller import Caller
from ..toolbox import Toolbox


class Target(Equipped):
    """A subclass with a `kind` can be used in suites at once: the key of that name selects it."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Target"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            Target.kinds[cls.kind] = cls

    @property
    def output_fields(self) -> set[str]:
        """Fields of a case that hold this target's answer, and so are no part of the question."""
        return set()

    def set_up(self, toolbox: Toolbox) -> None:
        """Fetch models or code. Raises InputError."""

    @abstractmethod
    def request(self, case: Case) -> Any:
        """What the case comes to for this target. Raises InputError, and is tried before any call."""

    @abstractmethod
    async def answer(self, case: Case, name: str, repeat: int, caller: Caller) -> Output:
        """May raise CallFailed or RunStopped."""
