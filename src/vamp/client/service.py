"""Sends typed requests, and gives typed replies."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast
from weakref import WeakSet

from vamp.client.conditions import Conditions
from vamp.client.exchange import Exchange
from vamp.client.stored import Stored
from vamp.client.wire import fields_of
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.requests import Accepted, Follow, Request
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles

CLOSED = "The client has been closed."


class Service:
    """Any thread may use it. `cwd` and `env` are what it speaks for, by default this process's own."""

    def __init__(
        self,
        home: Home | Path | str | None = None,
        *,
        cwd: Path | str | None = None,
        env: Mapping[str, str] = os.environ,
        on_notice: Callable[[str], object] = lambda text: None,
    ) -> None:
        self.home = home if isinstance(home, Home) else Home(Path(home) if home else None)
        self.files, self.stored = ServiceFiles(self.home), Stored(self.home, self._warn)
        self.on_notice = on_notice  # hears why a call waits, such as for a host that is away
        self._cwd, self._env, self._conditions = cwd, env, Conditions(self.home)
        self._open: WeakSet[Exchange] = WeakSet()
        self._closed, self._lock = False, threading.Lock()

    @property
    def cwd(self) -> str:
        try:
            return os.path.realpath(self._cwd or os.getcwd())
        except FileNotFoundError:
            raise UsageError("The current folder no longer exists. Change to one that does.") from None

    def call[Reply](self, request: Request[Reply]) -> Reply:
        for line in self._exchange(request).lines():
            if line["kind"] == "notice":
                self.on_notice(line["text"])
            elif line["kind"] == "result":
                return cast(Reply, _reader(request.reply_type())(line["value"]))
        raise VampError(CLOSED)

    def follow(self, session: str, after: int = 0) -> Exchange:
        """A session's updates, from the event after `after`, until they are closed."""
        return self._exchange(Follow(session=session, after=after))

    def close(self) -> None:
        """Ends all waiting. Sessions go on."""
        with self._lock:
            self._closed = True
            for exchange in self._open:
                exchange.close()

    def _warn(self, text: str) -> None:
        if self._conditions.is_first(text):
            self.on_notice(text)

    def _exchange(self, request: Request) -> Exchange:
        own = {"cwd": request.cwd or self.cwd, "env": request.env or dict(self._env)}
        with self._lock:
            if self._closed:
                raise VampError(CLOSED)
            self._open.add(exchange := Exchange(self.home, fields_of(request) | own, self._conditions))
        return exchange


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    if kind is Accepted:  # a resumed session waits for one before its first request, so this loads no pydantic
        return lambda value: Accepted(**{name: value[name] for name in value.keys() & Accepted.__annotations__})
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_python
