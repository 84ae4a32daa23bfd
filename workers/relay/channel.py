"""Messages between a run and its relay, over a socket pair that no other process holds."""

import asyncio
import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_LENGTH_BYTES = 8


class Channel:
    """What is sent in one turn of the event loop travels together."""

    def __init__(self) -> None:
        self._writer: asyncio.StreamWriter | None = None
        self._unsent: list[tuple[Any, ...]] = []

    def send(self, *message: Any) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(message)

    def _flush(self) -> None:
        if self._writer and not self._writer.is_closing():
            frame, self._unsent = pickle.dumps(self._unsent), []
            self._writer.write(len(frame).to_bytes(_LENGTH_BYTES) + frame)

    async def serve(self, end: socket.socket, receive: Callable[..., None]) -> None:
        """Until the other process is gone."""
        reader, self._writer = await asyncio.open_unix_connection(sock=end.dup(), limit=2**22)
        try:
            self._flush()
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    length = int.from_bytes(await reader.readexactly(_LENGTH_BYTES))
                    for message in pickle.loads(await reader.readexactly(length)):
                        receive(*message)
        finally:
            self._writer.close()
