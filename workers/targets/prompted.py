"""A model with a prompt."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ...schemas.base import Json, Model, as_text
from ...schemas.case import Case
from ...schemas.errors import InputError
from ...schemas.messages import is_conversation
from ...schemas.models import ModelName
from ...schemas.trial import Output
from ..calls.caller import Call, Caller
from ..providers.api import Request
from ..providers.model import LanguageModel
from ..templates import Text, fill, render
from ..toolbox import Toolbox
from .target import Target


class Turn(Model):
    role: Literal["system", "developer", "user", "assistant"]
    content: Text


class Prompted(Target):
    kind = "model"
    model: ModelName
    system: Text | None = None
    prompt: Text = "{{ input }}"
    """The user's message. If it is only a field that holds chat messages, those are sent."""
    messages: list[Turn] | None = Field(default=None, min_length=1)
    """A whole conversation, in place of `prompt`."""
    params: Json = Field(default_factory=dict)
    """Sent to the provider as they are. `max_tokens` works on every API."""
    _model: LanguageModel

    @model_validator(mode="after")
    def _one_way_to_ask(self) -> Self:
        if self.messages and "prompt" in self.model_fields_set:
            raise ValueError("give either prompt or messages, not both")
        return self

    def set_up(self, toolbox: Toolbox) -> None:
        self._model = toolbox.model(self.model)
        self._model.api.check_params(self.params)

    def request(self, case: Case) -> list[Json]:
        fields = case.fields
        system = [{"role": "system", "content": render(self.system, fields)}] if self.system else []
        if self.messages:
            return system + [
                {"role": turn.role, "content": render(turn.content, fields)} for turn in self.messages
            ]
        prompt = fill(self.prompt, fields)
        if is_conversation(prompt):
            return system + prompt
        if prompt is None or not as_text(prompt).strip():
            raise InputError("the prompt is empty for this case; fill in its input")
        return [*system, {"role": "user", "content": as_text(prompt)}]

    async def answer(self, case: Case, name: str, repeat: int, caller: Caller) -> Output:
        model = self._model
        body = model.api.body(Request(self.request(case), self.params))
        return Output.of(await caller.call(Call(model, body, "target", name, repeat)))
