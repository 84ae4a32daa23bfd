"""Answers a model's call of a tool."""

from functools import partial

import orjson

from ...schemas.base import Json, as_text
from ...schemas.errors import CallFailed, choices
from ...schemas.messages import tool_result
from ..providers.trouble import provider_trouble
from .declared import Tool
from .session import Session


async def answer_call(call: Json, tools: dict[str, Tool], session: Session, fields: Json) -> Json:
    """The model hears of its own mistakes and of the tool's failures. Gaps in the suite raise CallFailed."""
    name = call["function"]["name"]
    if (tool := tools.get(name)) is None:
        return tool_result(call["id"], f"there is no tool '{name}'; {choices(name, tools)}", failed=True)
    try:
        arguments = orjson.loads(call["function"]["arguments"])
    except orjson.JSONDecodeError:
        return tool_result(call["id"], "the arguments are not valid JSON", failed=True)
    if problem := tool.misfit(arguments):
        return tool_result(call["id"], f"the arguments are wrong {problem}", failed=True)
    stand_in = partial(tool.stand_in, arguments, fields) if tool.stands_in else None
    try:
        with session.use(name, arguments, stand_in) as use:
            if use.live:
                use.result = await tool.run(arguments)
    except CallFailed as error:
        raise CallFailed(
            session.fault or session.mask(f"{name}({as_text(arguments):.300}): {error}")
        ) from None
    except Exception as error:
        if trouble := provider_trouble(name, error, session.mask):
            raise CallFailed(str(trouble), transient=trouble.transient) from None
    return session.trace[-1] | {"tool_call_id": call["id"]}
