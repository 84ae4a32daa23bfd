"""The forms that a case's own fields may take."""

import re
from json import JSONDecodeError
from typing import Any

from ...schemas.base import as_text
from ...schemas.errors import FieldError, choices
from ...schemas.traces import is_trace, read_trace
from .json_file import Refused, parse_json

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_MESSAGE_KEY = re.compile(r"""["'](content["']\s*:|role["']\s*:\s*["'](system|user|assistant))""")
_HUMAN_MESSAGE = re.compile(r'"type"\s*:\s*"human"')
# `[1] A source` is prose, but this can only be an attempt at a list or an object.
_MEANT_AS_JSON = re.compile(r"""\s*(\[\s*["'{]|\{\s*["'])""")


def scalar_text(value: Any) -> str:
    """The text that a number was read from."""
    return repr(value) if isinstance(value, float) else str(as_text(value))


def parse_cell(name: str, text: str) -> Any:
    """The list or object that a cell holds as JSON, or else its text."""
    if not text.lstrip().startswith(("[", "{")):
        return text
    try:
        return parse_json(text)
    except JSONDecodeError as error:
        if error.msg == "Extra data" or not _MEANT_AS_JSON.match(text):
            return text
        raise FieldError(
            (name,), f'not valid JSON ({error}); write it with double quotes, as in ["a", "b"]'
        ) from None
    except Refused as error:
        raise FieldError((name,), str(error)) from None


def parse_input_cell(text: str) -> Any:
    """Only chat messages are parsed: other JSON may be the very text to send."""
    is_chat = _LIST_OF_OBJECTS.match(text) and (
        ("role" in text and _MESSAGE_KEY.search(text)) or _HUMAN_MESSAGE.search(text)
    )
    return parse_cell("input", text) if is_chat else text


def read_id(value: Any) -> str:
    if type(value) is str:
        return value.strip()
    if isinstance(value, list | dict):
        raise FieldError(("id",), "is a list or an object; write text or a number")
    return scalar_text(value).strip()


def read_input(value: Any) -> Any:
    if isinstance(value, list):
        if not value:
            raise FieldError(("input",), "is an empty list; give text or at least one chat message")
        if is_trace(value) and not any("role" in message for message in value):  # Ragas, LangChain
            try:
                value = read_trace(value).messages or value
            except ValueError as error:
                raise FieldError(("input",), str(error)) from None
        for index, message in enumerate(value):
            _check_message(message, index)
    return value if isinstance(value, list | dict) else scalar_text(value)


def read_tags(value: Any) -> list[str]:
    if isinstance(value, str):
        value = parse_cell("tags", value)
    if isinstance(value, str):
        return [tag for part in value.split(",") if (tag := part.strip())]
    tags: list[str] = []
    for tag in value if isinstance(value, list) else [value]:
        if type(tag) is str:
            tags.append(tag)
        elif isinstance(tag, list | dict):
            raise FieldError(("tags",), 'holds more than names; write ["a", "b"] or a, b')
        elif tag is not None:
            tags.append(scalar_text(tag))
    return tags


def _check_message(message: Any, index: int) -> None:
    if not isinstance(message, dict) or "role" not in message:
        raise FieldError(("input", index), 'is not a chat message; write {"role": "user", "content": "..."}')
    role, content = message["role"], message.get("content")
    if role not in _ROLES:
        raise FieldError(("input", index, "role"), f"{role!r} is not a role; {choices(str(role), _ROLES)}")
    if isinstance(content, int | float):
        message["content"] = scalar_text(content)
    elif (
        content is None
        and role == "assistant"
        and (message.get("tool_calls") or message.get("function_call"))
    ):
        return
    elif not isinstance(content, str | list):
        raise FieldError(("input", index, "content"), "is missing or an object; give text or a list of parts")
