"""Finds recordings that the tools would no longer give."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from ...schemas.base import as_text
from ...schemas.errors import CallFailed, choices
from ...schemas.recording import Recording
from ...schemas.traces import as_json
from ..checks.json_values import json_key
from ..masking import Mask
from ..providers.trouble import provider_trouble
from .declared import Tool
from .recordings import Recordings
from .signatures import needs_more_than, rebuilt


class Finding(NamedTuple):
    line: int
    recording: Recording
    status: str
    """fresh, stale or unchecked."""
    reason: str = ""


async def review(recordings: Recordings, tools: dict[str, Tool], *, live: bool) -> AsyncIterator[Finding]:
    """One call at a time, as the first and the second may be meant to differ."""
    mask = Mask()
    for line, recording in recordings:
        try:
            problem = _misfit(recording, tools)
            if live and not problem:
                problem = await _difference(recording, tools[recording.tool], mask)
        except CallFailed as error:
            yield Finding(line, recording, "unchecked", mask(str(error)))
        else:
            yield Finding(line, recording, "stale" if problem else "fresh", problem or "")


def _misfit(recording: Recording, tools: dict[str, Tool]) -> str | None:
    if (tool := tools.get(recording.tool)) is None:
        return f"there is no such tool; {choices(recording.tool, tools)}"
    if tool.stands_in:
        return "the tool now writes or has results of its own, so this is never replayed"
    if problem := tool.misfit(recording.arguments):
        return f"the arguments no longer fit {problem}"
    if tool.implementation and recording.error is None:
        try:
            rebuilt(tool.implementation, recording.result)
        except ValueError:
            return "the result is not of the type that the tool now returns"
    return None


async def _difference(recording: Recording, tool: Tool, mask: Mask) -> str | None:
    if tool.implementation is None or needs_more_than(tool.implementation, recording.arguments):
        raise CallFailed("the recorded arguments are not enough to run it")
    old = {"result": recording.result} if recording.error is None else {"error": recording.error}
    try:
        new = {"result": mask(as_json(await tool.run(recording.arguments)))}
    except CallFailed:
        raise
    except Exception as error:
        if trouble := provider_trouble(recording.tool, error, mask):
            raise CallFailed(str(trouble)) from None
        new = {"error": mask(str(error))}
    if json_key(old) == json_key(new):
        return None
    return f"recorded {as_text(old):.200}, now {as_text(new):.200}"
