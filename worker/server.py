"""Serves clients on the service's socket: a request in, updates and a result out."""

import asyncio
import time
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

from pydantic_core import from_json

from vamp.protocol.errors import UsageError
from vamp.protocol.live import Notice
from vamp.protocol.requests import Handover, Release
from vamp.records.origin import ON_HOLD
from vamp.worker import routes
from vamp.worker.cluster.others import Others
from vamp.worker.routes.table import NO_CLUSTER, ROUTES, Connection, as_lines, last_line, parse, routes_of
from vamp.worker.routes.web_ui import Proxy
from vamp.worker.sessions import Sessions

LARGEST_REQUEST = 64 * 2**20


class Socket(Connection):
    def __init__(self, sessions: Sessions, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(sessions)
        self.reader, self.writer = reader, writer

    async def send(self, *updates: object) -> None:
        self.writer.write(as_lines(updates))
        await self.writer.drain()

    async def closed(self) -> None:
        with suppress(ConnectionError):
            await self.reader.read()


class Server:
    def __init__(self, sessions: Sessions, others: Others | None = None) -> None:
        self._sessions, self._others = sessions, others
        self.clients = 0
        self.last_used = time.monotonic()
        for module in iter_modules(routes.__path__, f"{routes.__name__}."):
            import_module(module.name)
        self._routes = ROUTES | routes_of(Proxy(sessions.home).link)
        if others:
            self._routes |= routes_of(others.list_others, others.forget_host)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Socket(self._sessions, reader, writer)
        self.clients += 1
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await connection.send(await last_line(self._answer(connection)))
        finally:
            self.clients -= 1
            self.last_used = time.monotonic()
            writer.close()

    async def _answer(self, connection: Socket) -> object:
        try:
            fields = from_json(await connection.reader.readuntil(), allow_inf_nan=False, cache_strings=False)
        except asyncio.LimitOverrunError:
            raise UsageError(f"The request is larger than {LARGEST_REQUEST // 2**20} MB.") from None
        except ValueError:
            fields = {}
        request, handler = parse(fields, self._routes)
        self._sessions.environments.offer(request.env)
        if self._sessions.host.hold.held and not isinstance(request, Handover | Release):
            await connection.send(Notice(text=ON_HOLD))
        if self._others:
            return await self._others.dispatch(fields, connection, self._routes)
        if request.host:
            raise UsageError(NO_CLUSTER)
        return await handler(request, connection)
