"""An application that is sent JSON and answers in bytes."""

from typing import Literal

import orjson
from pydantic import Field, TypeAdapter, field_validator

from ...schemas.base import Json, as_text
from ...schemas.errors import CallFailed, InputError
from ...schemas.reply import Reply
from ..templates import Value, fill
from .application import Application

Part = Literal["output", "messages", "tool_calls", "context", "usage", "model"]


class External(Application):
    body: Value = Field(default_factory=lambda: {"input": "{{ input }}"})
    """The JSON to send."""
    pick: dict[Part, str] | None = None
    """Where each part is in the reply, as in `{output: "choices[0].message.content"}`."""

    @field_validator("pick")
    @classmethod
    def _as_templates(cls, pick: dict[Part, str] | None) -> Json | None:
        if pick is not None and not pick.keys() & {"output", "messages"}:
            raise ValueError("should say where the `output` or the `messages` are")
        templates = {
            part: path if "{{" in path else "{{ " + path + " }}" for part, path in (pick or {}).items()
        }
        return TypeAdapter(Value).validate_python(templates) or None

    def read_text(self, text: str) -> Reply:
        try:
            data = orjson.loads(text)
        except orjson.JSONDecodeError:
            if self.pick:
                raise CallFailed(f"{self.label}: the reply is not JSON: {self.mask(text):.200}") from None
            return self.read(text)
        if not self.pick:
            if isinstance(data, dict) and [key for key, value in data.items() if value] == ["error"]:
                raise CallFailed(f"{self.label} reports: {self.mask(as_text(data['error'])):.400}")
            return self.read(data if isinstance(data, str | list | dict) else text)  # 1.50 stays 1.50
        data = self.mask(data)
        try:
            picked = fill(self.pick, {"reply": data} | (data if isinstance(data, dict) else {}))
        except InputError:
            raise CallFailed(
                f"{self.label}: the reply lacks a part that `pick` names: {as_text(data):.300}"
            ) from None
        return self.read({"output": None} | picked)
