"""A model with a prompt, and perhaps tools."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from ...schemas.base import Json, Model, as_text
from ...schemas.case import Case
from ...schemas.errors import FieldError, InputError
from ...schemas.messages import is_conversation
from ...schemas.models import ModelName
from ...schemas.trial import Output
from ...schemas.validation import at
from ..calls.caller import Call
from ..providers.api import Request
from ..providers.model import LanguageModel
from ..templates import Text, fill, render
from ..toolbox import Toolbox
from ..tools.calling import answer_call
from ..tools.declared import Tool, ToolName
from .live import Dialogue, Live, combined


class Turn(Model):
    role: Literal["system", "developer", "user", "assistant"]
    content: Text


class Prompted(Live):
    kind = "model"
    model: ModelName
    system: Text | None = None
    prompt: Text = "{{ input }}"
    """The user's message. If it is only a field that holds chat messages, those are sent."""
    messages: list[Turn] | None = Field(default=None, min_length=1)
    """A whole conversation, in place of `prompt`."""
    params: Json = Field(default_factory=dict)
    """Sent to the provider as they are. `max_tokens` works on every API."""
    tools: dict[ToolName, Tool] = Field(default_factory=dict)
    max_steps: int = Field(default=10, ge=1, le=1000)
    """The most model calls in a turn. Tools that the last one calls are noted, and not answered."""
    recordings: str | None = None
    """The file that answers for tools without results of their own."""
    _model: LanguageModel

    @model_validator(mode="after")
    def _one_way_to_ask(self) -> Self:
        if self.messages and "prompt" in self.model_fields_set:
            raise ValueError("give either prompt or messages, not both")
        return self

    def set_up(self, toolbox: Toolbox) -> None:
        super().set_up(toolbox)
        self._model = toolbox.model(self.model)
        self._model.api.check_params(self.params)
        self.replay_from(self.recordings, toolbox)
        for name, tool in self.tools.items():
            with at("tools", name):
                tool.set_up(name, toolbox)
                if not (tool.stands_in or tool.function or self.recordings or self.max_steps == 1):
                    fix = "give it a result, results or a function, or set max_steps: 1 to see only the first calls"
                    raise FieldError((), f"nothing answers this tool; {fix}")

    @property
    def known_tools(self) -> dict[str, Tool]:
        return self.tools

    @cached_property
    def _definitions(self) -> list[Json]:
        return [tool.definition(name) for name, tool in sorted(self.tools.items())]

    def request(self, case: Case) -> list[Json]:
        for name, tool in self.tools.items():
            with at("tools", name):
                tool.rehearse(case.fields)
        opening = super().request(case)
        if isinstance(case.input, list):
            try:
                self._model.api.body(Request(opening))
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(
                    "its messages are not in OpenAI's form; check their parts and tool calls"
                ) from None
        return opening

    def opening(self, case: Case) -> list[Json]:
        fields = case.fields
        system = [{"role": "system", "content": render(self.system, fields)}] if self.system else []
        if self.messages:
            return system + [
                {"role": turn.role, "content": render(turn.content, fields)} for turn in self.messages
            ]
        if self.conversation and case.input is None and "prompt" not in self.model_fields_set:
            return system
        prompt = fill(self.prompt, fields)
        if is_conversation(prompt):
            return system + prompt
        if prompt is None or not as_text(prompt).strip():
            raise InputError("the prompt is empty for this case; fill in its input")
        return [*system, {"role": "user", "content": as_text(prompt)}]

    async def respond(self, history: list[Json], dialogue: Dialogue) -> Output:
        steps = [await self._ask(history, dialogue)]
        if not self.tools:
            return steps[0]
        trace: list[Json] = []
        while called := steps[-1].messages:
            trace += called
            if len(steps) == self.max_steps or steps[-1].finish != "stop":  # a call cut off must not run
                break
            for call in called[0]["tool_calls"]:  # one by one, so that their order is the model's
                trace.append(await answer_call(call, self.tools, dialogue.tools, dialogue.case.fields))
            steps.append(await self._ask(history + trace, dialogue))
        else:
            trace.append({"role": "assistant", "content": steps[-1].text})
        output = combined(steps, trace)
        if called and output.finish == "stop" and self.max_steps > 1:
            output.finish = "length"
        return output

    async def _ask(self, messages: list[Json], dialogue: Dialogue) -> Output:
        model = self._model
        body = model.api.body(Request(messages, self.params, tools=self._definitions))
        reply = await dialogue.caller.call(Call(model, body, "target", dialogue.name, dialogue.repeat))
        output = Output.of(reply)
        if reply.messages:
            output.messages = [reply.messages[0] | {"native": reply.native}]
        return output
