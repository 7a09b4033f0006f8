"""Serves clients on the service's socket: a request in, updates and a result out."""

import asyncio
import inspect
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

import orjson
from pydantic import ValidationError
from pydantic_core import to_json

from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.protocol.requests import Request
from vamp.worker import routes
from vamp.worker.sessions import Sessions

if TYPE_CHECKING:
    from vamp.worker.cluster.others import Others

LARGEST_REQUEST = 64 * 2**20
NO_CLUSTER = "The service is on no cluster. Set `temporal.address` in config.yaml, then run `vamp service stop`."


class Connection(ABC):
    """To whoever asked: a client on the socket, or another host."""

    def __init__(self, sessions: Sessions, others: Others | None = None) -> None:
        self.sessions, self.others = sessions, others

    @abstractmethod
    async def send(self, *updates: object) -> None: ...

    @abstractmethod
    async def closed(self) -> None: ...


class Socket(Connection):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, *updates: object) -> None:
        self.writer.write(as_lines(updates))
        await self.writer.drain()

    async def closed(self) -> None:
        with suppress(ConnectionError):
            await self.reader.read()


def as_lines(updates: Iterable[object]) -> bytes:
    return b"".join(to_json(update, by_alias=True) + b"\n" for update in updates)


Handler = Callable[[Any, Connection], Awaitable[object]]
ROUTES: dict[str, tuple[type[Request], Handler]] = {}


def route[H: Handler](handler: H) -> H:
    """Serves the request that the handler's first parameter is annotated with. It outlives a client that leaves."""
    request = next(iter(inspect.signature(handler).parameters.values())).annotation
    ROUTES[request.op] = (request, handler)
    return handler


class Server:
    def __init__(self, sessions: Sessions, others: Others | None = None) -> None:
        self._sessions, self._others = sessions, others
        self.clients = 0
        self.last_used = time.monotonic()
        for module in iter_modules(routes.__path__, f"{routes.__name__}."):
            import_module(module.name)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Socket(self._sessions, self._others)
        connection.reader, connection.writer = reader, writer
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
            fields = orjson.loads(await connection.reader.readuntil())
        except asyncio.LimitOverrunError:
            raise UsageError(f"The request is larger than {LARGEST_REQUEST // 2**20} MB.") from None
        except ValueError:
            fields = {}
        request, handler = parse(fields)
        self._sessions.environments.offer(request.env)
        if self._others:
            return await self._others.dispatch(fields, connection)
        if fields.get("host"):
            raise UsageError(NO_CLUSTER)
        return await handler(request, connection)


async def dispatch(fields: dict[str, Any], connection: Connection) -> object:
    request, handler = parse(fields)
    return await handler(request, connection)


def parse(fields: dict[str, Any]) -> tuple[Request, Handler]:
    try:
        kind, handler = ROUTES[fields["op"]]
        return kind.model_validate(fields), handler
    except ValidationError as error:
        fault = error.errors()[0]  # without its input, which may be the environment
        raise UsageError(f"Bad value for {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    except KeyError, TypeError:
        raise UsageError(
            "The service doesn't know this request. `vamp service stop` makes way for a new one."
        ) from None


async def last_line(answer: Awaitable[object]) -> dict[str, object]:
    try:
        return {"kind": "result", "value": await answer}
    except ConnectionError, asyncio.IncompleteReadError:
        raise
    except VampError as error:
        message, status = str(error), error.status
    except OSError as error:
        message, status = str(error), Exit.FAILED
    except Exception as error:
        logging.getLogger(__name__).exception("A request failed")
        message, status = f"vamp failed with {type(error).__name__}. `vamp service logs` has the details.", Exit.FAILED
    return {"kind": "error", "message": message, "status": status}
