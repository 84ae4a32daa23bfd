"""Who may read and who may write."""

import hmac
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from ...schemas.errors import InputError

TOKEN_VARIABLE = "EVALFLEET_TOKEN"
COOKIE = "evalfleet"
_SHORTEST_TOKEN = 16
_PROBES = ("/healthz", "/readyz")
_MAKE_TOKEN = f"export {TOKEN_VARIABLE}=$(openssl rand -hex 32)"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, host: str, token: str) -> None:
        self._token = token = token.strip()  # a secret made from a file often ends in a line break
        if not token and not is_loopback(host):
            raise InputError(
                f"serving on '{host}' reaches beyond this machine, so it needs a token: {_MAKE_TOKEN}"
            )
        if token and len(token) < _SHORTEST_TOKEN:
            raise InputError(
                f"{TOKEN_VARIABLE} is under {_SHORTEST_TOKEN} characters, and could be guessed: {_MAKE_TOKEN}"
            )
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self.session = hmac.new(_bytes(token), b"session", "sha256").hexdigest()

    def is_token(self, offered: str) -> bool:
        return hmac.compare_digest(_bytes(offered.strip()), _bytes(self._token))

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in _PROBES:
            return await handler(request)
        # With a token a rebound name gains nothing: the browser holds no cookie for it.
        if not self._token and not is_loopback(_parts(f"//{request.host}")[0]):
            raise web.HTTPForbidden(
                text=f"Use localhost, or set {TOKEN_VARIABLE} to serve under another name."
            )
        if _is_from_elsewhere(request):
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        if self._token and request.path != "/login" and not self._is_known(request):
            if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
                raise web.HTTPSeeOther("/login?" + urlencode({"next": request.raw_path}))
            raise web.HTTPUnauthorized(
                text=f"Send {TOKEN_VARIABLE} as a bearer token.", headers={"WWW-Authenticate": "Bearer"}
            )
        return await handler(request)

    def _is_known(self, request: web.Request) -> bool:
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.is_token(offered):
            return True
        return hmac.compare_digest(_bytes(request.cookies.get(COOKIE, "")), _bytes(self.session))


def _is_from_elsewhere(request: web.Request) -> bool:
    """Another site may link here, and nothing more. Another port of this host is another site."""
    headers, reads = request.headers, request.method in ("GET", "HEAD")
    if site := headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none") and not (
            reads and headers.get("Sec-Fetch-Dest") == "document"
        )
    # Over plain HTTP beyond loopback, browsers send only Origin.
    return "Origin" in headers and _parts(headers["Origin"]) != _parts(f"//{request.host}")


def _parts(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
