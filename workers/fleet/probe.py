"""A worker's health endpoints."""

import socketserver
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from ...schemas.errors import InputError

_PATIENCE_S = 0.5


class Probe(socketserver.TCPServer):
    """Answers from the supervisor's own loop: a process that forks must have no threads.

    It reads once and briefly, so that no client can hold that loop up.
    """

    allow_reuse_address = True
    timeout = 0

    def __init__(self, address: tuple[str, int], is_ready: Callable[[], bool]) -> None:
        self._is_ready = is_ready
        try:
            super().__init__(address, socketserver.BaseRequestHandler)
        except OSError as error:
            fix = "choose another --health-host or --health-port"
            raise InputError(f"cannot listen on {address[0]}:{address[1]}: {error.strerror}; {fix}") from None

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):
            request.settimeout(_PATIENCE_S)
            status = self._status(request.recv(65_536).split()[1:2])
            request.sendall(f"HTTP/1.0 {status.value} {status.phrase}\r\n\r\n{status.phrase}\n".encode())

    def _status(self, path: list[bytes]) -> HTTPStatus:
        if path == [b"/readyz"]:
            return HTTPStatus.OK if self._is_ready() else HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.OK if path == [b"/healthz"] else HTTPStatus.NOT_FOUND
