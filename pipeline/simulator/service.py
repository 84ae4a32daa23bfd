"""The path of a request: validation, limits, answer, latency, fault."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import orjson
from aiohttp import web

from ...schemas.base import Json
from ...schemas.errors import choices
from .account import Account, note_answer, note_request
from .answers import choose_answer, spoil, usage_of
from .anthropic_batches import AnthropicBatches
from .anthropic_dialect import Messages
from .batch_job import BatchJob, Outcome
from .behaviour import ANY_MODEL, Behaviour, Fault
from .dialect import Dialect, new_id
from .embeddings import Embeddings
from .exchange import Answer, Call, Rejected, Script
from .openai_batches import OpenAIBatches
from .openai_dialects import Chat, Responses
from .wire import drip, error_response, json_response, service_fault

_MAX_REQUEST_BYTES = 256 * 2**20


class Service:
    def __init__(self, models: dict[str, Behaviour] | None, record: bool) -> None:
        self.models = dict(models or {})
        self.script: Script | None = None
        self.ledger: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.calls: list[Call] = []
        self.batches: list[BatchJob] = []
        self.on_batch: Callable[[BatchJob], Fault | None] | None = None
        """Called once a batch exists. A fault that it returns spoils the answer to its submission."""
        self._openai, self._anthropic = OpenAIBatches(self), AnthropicBatches(self)
        self._record = record
        self._plain = Behaviour()
        self._accounts: dict[str, Account] = {}
        self._script_error: BaseException | None = None

    def application(self) -> web.Application:
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        for dialect in (Chat(), Responses(), Embeddings(), Messages()):
            app.router.add_post(dialect.path, partial(self._handle, dialect))
        self._openai.add_to(app)
        self._anthropic.add_to(app)
        app.router.add_get("/ledger", self._show_ledger)
        app.on_response_prepare.append(_label)
        return app

    @property
    def kept(self) -> list[str]:
        """The ids of the files and Message Batches that nobody has deleted."""
        return [*self._openai.files, *self._anthropic.kept]

    def behaviour(self, model: str) -> Behaviour:
        return self.models.get(model) or self.models.get(ANY_MODEL) or self._plain

    def answer_batched(self, dialect: Dialect, headers: Mapping[str, str], body: Json) -> Outcome | None:
        """A request in a batch meets no limit and no latency."""
        try:
            call = replace(dialect.read(body, headers), batched=True)
            account = self._admit(dialect, call)
        except (Rejected, AttributeError, TypeError) as rejection:
            status = rejection.status if isinstance(rejection, Rejected) else 400
            return Outcome(status, dialect.error(status, f"[simulated] {rejection}"))
        answer = self._answer(call, account)
        if answer.fault in ("hang", "drip"):
            return None
        if answer.fault not in (None, "prose", "truncated"):
            answer = Answer("The server had an error.", status=500)
        response = self._render(dialect, call, answer, account, orjson.dumps(body))
        return Outcome(response.status, orjson.loads(response.text or ""))

    async def _show_ledger(self, _: web.Request) -> web.Response:
        return json_response(self.ledger)

    async def _handle(self, dialect: Dialect, request: web.Request) -> web.StreamResponse:
        try:
            call = dialect.read(orjson.loads(await request.read()), request.headers)
        except Rejected as rejection:
            return error_response(dialect, rejection.status, str(rejection))
        except (orjson.JSONDecodeError, AttributeError, TypeError):
            return error_response(dialect, 400, "The body is not JSON of the form that this endpoint takes.")
        try:
            account = self._admit(dialect, call)
        except Rejected as rejection:
            return error_response(dialect, rejection.status, str(rejection))

        tally = self.ledger[call.model]
        if (refusal := _refusal(dialect, call, account)) is not None:
            tally["refused"] += 1
            return _with_headers(refusal, dialect, account)
        with account.serving(tally):
            answer = self._answer(call, account)
            if wait_s := account.draw_latency_s() + answer.delay_s:
                await asyncio.sleep(wait_s)
            response = await service_fault(answer.fault, dialect, request)
            if response is None:
                response = self._render(dialect, call, answer, account, await request.read())
            _with_headers(response, dialect, account).headers.update(answer.headers)
            return await drip(response, request) if answer.fault == "drip" else response

    def _admit(self, dialect: Dialect, call: Call) -> Account:
        if self._record:
            self.calls.append(call)
        note_request(tally := self.ledger[call.model])
        try:
            account = self._account(call.model)
            dialect.check(call)
        except Rejected:
            tally["rejected"] += 1
            raise
        return account

    def _account(self, model: str) -> Account:
        if (behaviour := self.behaviour(model)) is self._plain and self.models:
            raise Rejected(f"The model '{model}' does not exist; {choices(model, self.models)}", 404)
        if model not in self._accounts:
            self._accounts[model] = Account(behaviour)
        self._accounts[model].follow(behaviour)
        return self._accounts[model]

    def _answer(self, call: Call, account: Account) -> Answer:
        try:
            answer = choose_answer(call, account.behaviour, self.script)
        except Exception as error:
            if self.script:
                self._script_error = self._script_error or error
            return Answer(f"The simulator could not make an answer: {error!r}", status=400)
        left_to_chance = answer.fault is None and answer.status is None and answer.body is None
        if left_to_chance and (fault := account.draw_fault()):
            answer = replace(answer, fault=fault)
        if answer.fault:
            self.ledger[call.model][answer.fault] += 1
        return spoil(answer)

    def _render(
        self, dialect: Dialect, call: Call, answer: Answer, account: Account, sent: bytes
    ) -> web.Response:
        status = answer.status or 200
        if answer.body is not None:
            return json_response(answer.body, status)
        if status >= 400:
            return error_response(dialect, status, answer.text or f"Error {status}.")
        usage, tally = usage_of(call, answer), self.ledger[call.model]
        if not call.batched:
            account.limits.spend(dialect.settlement(call, usage))
        if answer.fault != "drip":
            note_answer(tally, usage)
        # To ask again after a spoiled answer is right, so only sound ones can be repeated.
        if answer.fault is None and account.answered_before(sent):
            tally["repeated"] += 1
        return json_response(
            dialect.reply(call, account.behaviour.snapshot or call.model, answer, usage), status
        )


def _refusal(dialect: Dialect, call: Call, account: Account) -> web.Response | None:
    if account.is_full:
        return error_response(dialect, dialect.overloaded_status, "Too many requests are in flight.")
    shortfall = account.limits.admit(dialect.charges(call), refusals_count=dialect.refusals_count)
    if shortfall is None:
        return None
    response = error_response(dialect, 429, shortfall.describe(call.model))
    if shortfall.wait_s is not None:
        response.headers.update(dialect.retry_headers(shortfall.wait_s))
    return response


def _with_headers(response: web.Response, dialect: Dialect, account: Account) -> web.Response:
    response.headers[dialect.request_id_header] = new_id("req")
    if account.behaviour.limit_headers:
        response.headers.update(dialect.limit_headers(account.limits.buckets))
    return response


async def _label(_: web.Request, response: web.StreamResponse) -> None:
    response.headers["x-evalfleet-simulated"] = "1"
