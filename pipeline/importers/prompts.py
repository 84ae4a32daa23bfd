"""promptfoo's prompts as text or as chat messages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import yaml

from ...schemas.base import Json, as_text
from ...schemas.errors import InputError
from ...schemas.messages import is_conversation
from ...schemas.validation import validate
from ...workers.targets.prompted import Prompted
from ...workers.templates import strings_in
from ..datasets.files import read_text
from .dialects import as_jinja
from .sources import FILE, Loss, Node, matching, noting, read_data

_PATH = re.compile(r"[^\n{]*\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s|sh|rb)(:\w+)?")
_ELSEWHERE = ("exec:", "langfuse://", "portkey://", "helicone://")
_SEPARATOR = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_DUMPED = re.compile(r'("content"\s*:\s*)\{\{\s*([\w.]+)\s*\|\s*dump\s*\}\}')
LOOKS_LIKE_CHAT = re.compile(r"\s*(- role:|\[\s*\{.*\]\s*\Z)", re.DOTALL)


class Prompt(NamedTuple):
    name: str
    content: str | list[Json]
    node: Node

    def settings(self, renamed: dict[str, str], prefix: str = "", suffix: str = "") -> Json:
        """The part of a target that says what to send."""
        if isinstance(self.content, str):
            return {"prompt": prefix + as_jinja(self.content, renamed) + suffix}
        return {"messages": [turn | {"content": as_jinja(turn["content"], renamed)} for turn in self.content]}


def read_prompts(listed: Node, folder: Path, losses: list[Loss]) -> list[Prompt]:
    if isinstance(listed.value, dict):
        nodes = [
            replace(node, value={"raw": raw, "label": node.value}) for raw, node in listed.entries().items()
        ]
    else:
        nodes = listed.items() or [replace(listed, value="{{prompt}}")]
    prompts: list[Prompt] = []
    for node in nodes:
        with noting(losses, node):
            if isinstance(node.value, str):
                raw, label = node.value, None
            else:
                losses += node.strays(("id", "raw", "label", "display"), ("config", "function"))
                raw, label = node["raw" if node["raw"].value else "id"].text(), node["label"].value
            for name, text in _texts(raw, folder):
                with noting(losses, node):
                    prompt = Prompt(str(label or name), _content(text), node)
                    validate(Prompted, {"model": "openai:any"} | prompt.settings({}))
                    prompts.append(prompt)
    return prompts


def _texts(raw: str, folder: Path) -> Iterator[tuple[str, str]]:
    if raw.startswith(_ELSEWHERE):
        raise InputError("this prompt comes from a program or a service; paste its text into the target")
    if not (raw.startswith(FILE) or (_PATH.fullmatch(raw) and (" " not in raw or (folder / raw).is_file()))):
        yield "prompt", raw
        return
    for path in matching(folder, raw):
        match path.suffix.lower():
            case ".txt":
                parts = _SEPARATOR.split(read_text(path))
                yield from ((path.stem, part.strip()) for part in parts if part.strip())
            case ".md" | ".j2" | ".json":
                yield path.stem, read_text(path)
            case ".jsonl":
                yield from ((path.stem, line) for line in read_text(path).split("\n") if line.strip())
            case ".yaml" | ".yml":
                yield path.stem, as_text(read_data(path).value)
            case _:
                raise InputError(f"{path.name} is not a prompt as text; paste the text into the target")


def _content(text: str) -> str | list[Json]:
    if not LOOKS_LIKE_CHAT.match(text):
        return text
    parsed: Any = None
    with suppress(ValueError, yaml.YAMLError, RecursionError):
        is_yaml = text.lstrip().startswith("-")
        parsed = yaml.safe_load(text) if is_yaml else orjson.loads(_DUMPED.sub(r'\1"{{ \2 }}"', text))
    if not (is_conversation(parsed) and all(isinstance(turn.get("content"), str) for turn in parsed)):
        raise InputError(
            "this is not a fixed list of messages with text; put the messages in each case's input"
        )
    if any(turn["content"].startswith(FILE) for turn in parsed):
        raise InputError("a message names a file; write its content as {file: PATH} in the target")
    return parsed


def may_be_absent(name: str, templates: object) -> bool:
    """Whether the templates have their own way with a variable that a test lacks."""
    guard = re.compile(rf"\b{re.escape(name)}\s*(\|\s*(default|d)\b|is\s+(not\s+)?(un)?defined)")
    return any(map(guard.search, strings_in(templates)))
