"""An HTTP endpoint as a target."""

import os
import re
from functools import cached_property, partial
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import orjson
from pydantic import Field, model_validator

from ...schemas.base import Json, as_text
from ...schemas.case import Case
from ...schemas.errors import CallFailed, FieldError, InputError, RunStopped
from ...schemas.reply import Reply
from ..providers.failures import Unavailable, failure
from ..providers.pool import shared_connection
from ..templates import Text, fill, is_template, render
from ..toolbox import Toolbox
from .application import LARGEST_REPLY_BYTES
from .external import External
from .live import Dialogue

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CREDENTIAL = re.compile(
    r"(authorization|cookie|(api|access|auth|functions|subscription)[-_]?key|^key|token|secret|password)$",
    re.I,
)
_OUR_HEADERS = ("host", "content-length", "transfer-encoding")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_NOT_SERVED = (408, 429, 502, 503, 504, 529)
_in_url = partial(quote, safe="")


class Web(External):
    kind = "http"
    http: Text
    """The URL. Templates may stand in its path and query."""
    method: Literal["POST", "PUT", "PATCH", "GET"] = "POST"
    headers: dict[str, Text | int] = Field(default_factory=dict)
    """`${NAME}` is the value of that environment variable, here and in `query`."""
    query: dict[str, Text | int | float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _query_apart(self) -> Self:
        self.http, _, query = self.http.partition("?")
        self.query = dict(parse_qsl(query, keep_blank_values=True)) | self.query
        return self

    @cached_property
    def label(self) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The part of the URL that no case can change."""
        fixed, template, _ = self.http.partition("{")
        return (fixed.rpartition("/")[0] if template else fixed).rstrip("/")

    def secrets(self) -> list[str]:
        return sorted(set(_VARIABLE.findall(as_text([self.headers, self.query]))))

    def connect(self, toolbox: Toolbox) -> object:
        self._check_url()
        self._check_parameters()
        for variable in self.secrets() or [None]:
            toolbox.permissions.check_endpoint(self.label, variable)
        toolbox.needs += [partial(_secret, variable) for variable in self.secrets()]
        return [self.method, self.pick]

    def _check_url(self) -> None:
        try:
            parts = urlsplit(self.label)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound or "\\" in self.http or "#" in self.label:
            raise FieldError(
                ("http",), "should start with http:// or https:// and a host, with no template in it"
            )
        if "@" in urlsplit(self.label).netloc or "${" in self.http:
            raise FieldError(
                ("http",), "must hold no password or variable; send ${NAME} in `headers` or `query`"
            )

    def _check_parameters(self) -> None:
        for name in self.headers:
            if not _HEADER_NAME.fullmatch(name) or name.lower() in _OUR_HEADERS:
                raise FieldError(("headers", name), "is not a header that a suite can set; remove it")
        for section, values in (("headers", self.headers), ("query", self.query)):
            for name, value in values.items():
                if _CREDENTIAL.search(name) and not (_VARIABLE.search(str(value)) or is_template(value)):
                    problem = (
                        "must not hold the secret itself, as suites are stored; write ${NAME_OF_VARIABLE}"
                    )
                    raise FieldError((section, name), problem)
        if _VARIABLE.search(as_text(self.body)):
            raise FieldError(("body",), "cannot use environment variables; send them in `headers` or `query`")
        if self.method == "GET" and "body" in self.model_fields_set:
            raise FieldError(("body",), "a GET has no body; use `query`")

    def compose(self, case: Case, fields: Json) -> Json:
        url = render(self.http, fields, _in_url)
        if not url.startswith(self.label) or not {".", ".."}.isdisjoint(re.split(r"[/\\]", unquote(url))):
            raise FieldError(
                ("http",), "this case would lead out of the URL's path; send its text in the body"
            )
        headers = {name: _pieces(value, fields) for name, value in self.headers.items()}
        for name, pieces in headers.items():
            if _CONTROL.search("".join(pieces)):
                raise FieldError(
                    ("headers", name), "a header cannot hold a line break; send this text in the body"
                )
        query = {name: _pieces(value, fields) for name, value in self.query.items()}
        body = None if self.method == "GET" else fill(self.body, fields)
        return {"url": url, "headers": headers, "query": query, "body": body}

    async def send(self, request: Json, encoded: bytes, dialogue: Dialogue) -> Reply:
        import aiohttp
        from yarl import URL

        query = urlencode(
            {name: _joined(pieces) for name, pieces in request["query"].items()}, quote_via=quote
        )
        headers = {name.lower(): _joined(pieces) for name, pieces in request["headers"].items()}
        data = None if request["body"] is None else orjson.dumps(request["body"])
        path = quote(urlsplit(request["url"]).path, safe="/%:@!$&'()*+,;=")
        url = URL(f"{URL(self.label).origin()}{path}{query and '?'}{query}", encoded=True)
        try:
            async with shared_connection("http", _client).request(
                self.method,
                url,
                data=data,
                headers=({"content-type": "application/json"} if data else {}) | headers,
                allow_redirects=False,  # they would take the secrets elsewhere
            ) as response:
                content = bytearray()
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > LARGEST_REPLY_BYTES:
                        raise CallFailed(f"{self.label}: the reply is over {LARGEST_REPLY_BYTES >> 20} MB")
        except aiohttp.ClientError as error:
            raise Unavailable(f"{self.label}: the connection failed ({self.mask(str(error))})") from None
        try:
            text = content.decode(response.charset or "utf-8-sig", errors="replace")
        except LookupError:
            raise CallFailed(f"{self.label}: the reply is in an unknown charset") from None
        if response.status >= 300:
            raise self._failure(response.status, response.headers, self.mask(text))
        if response.content_type == "text/event-stream" or text.lstrip()[:14].lower().startswith(
            ("<!doctype html", "<html")
        ):
            raise CallFailed(
                f"{self.label}: the reply is {response.content_type}, not one answer in JSON or text"
            )
        return self.read_text(text)

    def _failure(self, status: int, headers: Any, text: str) -> CallFailed | RunStopped:
        """A 500 is not retried: the application may have acted, and a second draw would hide its crashes."""
        if status in _NOT_SERVED:
            return failure(self.label, status, {name.lower(): value for name, value in headers.items()}, text)
        said = f"HTTP {status}: {' '.join(text.split()):.400}"
        if status < 400:
            return RunStopped(f"{self.label}: redirects are not followed; give the final URL ({said})")
        if status == 401 or (status in (404, 405) and not is_template(self.http)):
            return RunStopped(f"{self.label}: check the URL, the method and the secrets ({said})")
        return CallFailed(f"{self.label}: {said}")


def _pieces(template: object, fields: Json) -> list[str]:
    """Text and variables' names by turns. They are told apart first, so no case can name a variable."""
    pieces = _VARIABLE.split(as_text(template))
    pieces[::2] = [render(piece, fields) for piece in pieces[::2]]
    return pieces


def _joined(pieces: list[str]) -> str:
    return "".join(_secret(piece) if index % 2 else piece for index, piece in enumerate(pieces))


def _secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value or not value.isprintable():
        raise InputError(f"a secret is missing: set the environment variable {variable}, on one line")
    return value


def _client() -> Any:
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),  # one case's cookies must not reach another
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=15),
    )
