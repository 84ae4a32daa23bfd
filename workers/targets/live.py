"""What the targets that are really asked have in common: they can hold a conversation."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from secrets import token_hex
from typing import Any

from ...schemas.base import Json
from ...schemas.case import Case
from ...schemas.messages import final_answer, without_keys
from ...schemas.reply import Tokens
from ...schemas.trial import Output
from ...schemas.validation import at
from ..calls.caller import Caller
from ..masking import Mask
from ..toolbox import Toolbox
from ..tools.recordings import Recordings
from ..tools.session import Session
from .conversation import Conversation
from .target import Target


@dataclass
class Dialogue:
    """One trial, through all its turns."""

    case: Case
    name: str
    repeat: int
    caller: Caller
    target: "Live"

    @cached_property
    def id(self) -> str:
        return token_hex(16)

    @cached_property
    def tools(self) -> Session:
        tape = self.target.tape
        return Session(tape.name_of(self.case) if tape else self.case.id, tape, self.target.mask)


class Live(Target):
    conversation: Conversation | None = None
    _tape: Recordings | None = None

    @property
    def tape(self) -> Recordings | None:
        return self._tape

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.secrets())

    def secrets(self) -> list[str]:
        """The environment variables that it sends."""
        return []

    def replay_from(self, file: str | None, toolbox: Toolbox) -> None:
        with at("recordings"):
            self._tape = toolbox.recordings(file) if file else None

    def set_up(self, toolbox: Toolbox) -> None:
        if self.conversation:
            with at("conversation"):
                self.conversation.set_up(toolbox)

    @abstractmethod
    def opening(self, case: Case) -> list[Json]:
        """The messages that a trial starts from. Raises InputError."""

    @abstractmethod
    async def respond(self, history: list[Json], dialogue: Dialogue) -> Output:
        """One turn."""

    def request(self, case: Case) -> list[Json]:
        opening = self.opening(case)
        if self.conversation:
            with at("conversation"):
                self.conversation.rehearse(case, opened=_awaits_answer(opening))
        return opening

    async def answer(self, case: Case, name: str, repeat: int, caller: Caller) -> Output:
        dialogue = Dialogue(case, name, repeat, caller, self)
        if self.conversation:
            output = await self._converse(self.conversation, dialogue)
        else:
            output = await self.respond(self.opening(case), dialogue)
        if output.messages:
            output.messages = [without_keys(message, "native") for message in output.messages]
        return output

    async def _converse(self, conversation: Conversation, dialogue: Dialogue) -> Output:
        case = dialogue.case
        history, script = list(self.opening(case)), iter(conversation.script(case))
        trace = history[-1:] if _awaits_answer(history) else []
        turns: list[Output] = []
        while True:
            if not _awaits_answer(history):
                said = next(script, None)
                if said is None and conversation.user and len(turns) < conversation.max_turns:
                    said = await conversation.improvise(
                        case, history, dialogue.name, dialogue.repeat, dialogue.caller
                    )
                if said is None:
                    break
                history.append({"role": "user", "content": said})
                trace.append(history[-1])
            turns.append(output := await self.respond(history, dialogue))
            answer = _as_messages(output)
            history += answer
            trace += answer
            if output.context is not None:
                trace[-1] = trace[-1] | {"context": output.context}
            if (
                output.crash
                or answer[-1].get("tool_calls")
                or (output.finish == "length" and not output.text)
            ):
                break  # there is nothing for the user to answer
        return combined(turns, trace)


def _awaits_answer(history: list[Json]) -> bool:
    return bool(history) and history[-1]["role"] == "user"


def _as_messages(output: Output) -> list[Json]:
    """What an application says to itself in the user's role must not pass for a turn."""
    messages = [message for message in output.messages or () if message["role"] in ("assistant", "tool")]
    ends_well = (
        messages and messages[-1]["role"] == "assistant" and output.text in ("", final_answer(messages[-1:]))
    )
    return messages if ends_well else [*messages, {"role": "assistant", "content": output.text}]


def combined(parts: list[Output], messages: list[Json]) -> Output:
    """The last one's answer, with what all of them took."""

    def total(values: list[Any]) -> Any:
        return None if None in values else sum(values)

    counts = [part.tokens for part in parts if part.tokens]
    tokens = {name: sum(getattr(count, name) for count in counts) for name in Tokens.model_fields}
    contexts = [part.context for part in parts if part.context is not None]
    return parts[-1].model_copy(
        update={
            "messages": messages,
            "context": [chunk for context in contexts for chunk in context] if contexts else None,
            "tokens": Tokens(**tokens) if len(counts) == len(parts) else None,
            "latency_s": total([part.latency_s for part in parts]),
            "cost_usd": total([part.cost_usd for part in parts]),
            "attempts": 1 + sum(part.attempts - 1 for part in parts),
            "simulated": any(part.simulated for part in parts),
        }
    )
