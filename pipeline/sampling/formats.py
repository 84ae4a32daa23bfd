"""Other tools' logs, as steps that make up requests."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...schemas.base import Json, as_text
from ...schemas.messages import is_conversation
from .conversations import decoded, tool_calls, tool_turns, unwrapped


class Step(NamedTuple):
    trace: Any
    id: Any
    start: Any
    request: Json | None = None
    """Input, output and other fields, if this step can stand for its trace."""
    tool: tuple[Any, Any, Any] | None = None
    """Name, arguments and result, if it ran a tool."""
    calls: Any = None
    """The tool calls that a model asked for."""
    is_root: bool = True


def _langfuse(row: Json) -> Iterator[Step]:
    def field(name: str) -> Any:
        first, *rest = name.split("_")
        return row.get(name, row.get(first + "".join(map(str.title, rest))))

    step = Step(field("trace_id"), row.get("id"), field("start_time"), calls=field("tool_calls"))
    if str(row.get("type")).upper() == "TOOL":
        yield step._replace(tool=(row.get("name"), row.get("input"), row.get("output")))
    elif field("parent_observation_id"):
        yield step
    else:
        names = (
            "user_id",
            "session_id",
            "name",
            "environment",
            "release",
            "version",
            "level",
            "model",
            "tags",
        )
        fields = {name: field(name) for name in names} | {"metadata": decoded(row.get("metadata"))}
        fields["feedback"] = decoded(row.get("feedback", row.get("scores")))
        yield step._replace(request=_request(row.get("input"), row.get("output") or None, fields))


def _langsmith(row: Json) -> Iterator[Step]:
    step = Step(row["trace_id"], row.get("id"), row.get("start_time"))
    if not row.get("parent_run_id"):
        metadata = (decoded(row.get("extra")) or {}).get("metadata") or {}
        fields = {name: row.get(name) for name in ("name", "tags", "error")}
        fields |= {"user_id": metadata.get("user_id"), "metadata": metadata}
        fields["feedback"] = decoded(row.get("feedback_stats", row.get("feedback")))
        step = step._replace(request=_request(decoded(row.get("inputs")), row.get("outputs") or None, fields))
    elif row.get("run_type") == "tool":
        step = step._replace(tool=(row.get("name"), row.get("inputs"), row.get("outputs")))
    yield step


def _otel(row: Json) -> Iterator[Step]:
    for resource in row["resourceSpans"]:
        shared = _attributes(resource.get("resource", {}).get("attributes", []))
        for span in (span for scope in resource.get("scopeSpans", []) for span in scope.get("spans", [])):
            own = _attributes(span.get("attributes", []))
            step = Step(span["traceId"], span.get("spanId"), span.get("startTimeUnixNano"))
            operation = own.get("gen_ai.operation.name")
            if operation == "execute_tool":
                parts = ("name", "call.arguments", "call.result")
                name, arguments, result = (own.get(f"gen_ai.tool.{part}") for part in parts)
                yield step._replace(tool=(name, arguments, result))
            elif asked := own.pop("gen_ai.input.messages", None):
                answered = own.pop("gen_ai.output.messages", None)
                fields = {"user_id": own.pop("user.id", None), "model": own.get("gen_ai.request.model")}
                request = _request(asked, answered, fields | shared | own)
                is_root = not span.get("parentSpanId") or operation == "invoke_agent"
                yield step._replace(request=request, is_root=is_root)
            elif operation:
                yield step


def _openai(row: Json) -> Iterator[Step]:
    request, response = decoded(row["request"]), decoded(row.get("response")) or {}
    fields = {
        name: value for name, value in row.items() if name not in ("request", "response", "id", "timestamp")
    }
    fields |= {name: request[name] for name in ("model", "metadata") if name in request}
    fields["user_id"] = request.get("user") or row.get("user") or row.get("user_id")
    start = response.get("created") or row.get("created") or row.get("timestamp")
    answer = {"choices": response["choices"]} if response.get("choices") else None
    call_id = response.get("id") or row.get("id")
    yield Step(call_id, call_id, start, _request(request.get("messages"), answer, fields))


READERS: dict[str, Callable[[Json], Iterator[Step]]] = {
    "langfuse": _langfuse,
    "langsmith": _langsmith,
    "otel": _otel,
    "openai": _openai,
}
TRACED = ("langfuse", "langsmith", "otel")
SIGNS = ("trace_id", "start_time", "run_type", "inputs", "outputs", "request", "response")


def detect(row: Json) -> str:
    if "resourceSpans" in row:
        return "otel"
    if "trace_id" in row and ("run_type" in row or "inputs" in row):
        return "langsmith"
    if {"trace_id", "start_time"} <= row.keys() or {"traceId", "startTime"} <= row.keys():
        return "langfuse"
    request = decoded(row.get("request"))
    return "openai" if isinstance(request, dict) and "messages" in request and "input" not in row else "plain"


def assemble(steps: list[Step]) -> Json:
    """One request from its steps, in order of time: the first question, the tools, and the last answer."""
    roots = [step.request for step in steps if step.request and step.is_root]
    heads = roots or [step.request for step in steps if step.request]
    asked, answer = unwrapped(heads[0]["input"]), unwrapped(heads[-1]["output"])
    if is_conversation(asked) and is_conversation(answer) and answer[: len(asked)] == asked:
        answer = answer[len(asked) :] or None  # a graph's state repeats the question
    fields = {name: value for head in reversed(heads) for name, value in head.items()}
    turns = answer if is_conversation(answer) else []
    used = [] if any(turn["role"] == "tool" for turn in turns) else _tool_use(steps, asked, turns)
    if used:
        answer = used + (
            turns or [{"role": "assistant", "content": "" if answer is None else as_text(answer)}]
        )
    return fields | {"input": asked, "output": answer}


def _tool_use(steps: list[Step], asked: Any, answer: list[Json]) -> list[Json]:
    """From the best evidence there is: tools that ran, the last call's history, or the calls asked for."""
    if ran := [turn for step in steps if step.tool for turn in tool_turns(step.id, *step.tool)]:
        return ran
    history = unwrapped([step.request for step in steps if step.request][-1]["input"])
    if is_conversation(asked) and is_conversation(history) and history[: len(asked)] == asked != history:
        return history[len(asked) :]
    calls = [call for step in steps for call in tool_calls(step.calls)]
    if not calls or any(turn.get("tool_calls") for turn in answer):
        return []
    return [{"role": "assistant", "content": None, "tool_calls": calls}]


def _request(asked: Any, answered: Any, fields: Json) -> Json:
    filled = {name: value for name, value in fields.items() if value not in (None, "", {}, [])}
    return filled | {"input": asked, "output": answered}


def _attributes(pairs: list[Json]) -> Json:
    return {pair["key"]: _any_value(pair.get("value", {})) for pair in pairs}


def _any_value(value: Json) -> Any:
    if "arrayValue" in value:
        return [_any_value(item) for item in value["arrayValue"].get("values", [])]
    if "kvlistValue" in value:
        return _attributes(value["kvlistValue"].get("values", []))
    return int(value["intValue"]) if "intValue" in value else next(iter(value.values()), None)
