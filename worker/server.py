"""Serves clients on the service's socket: a request in, updates and a result out."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

import orjson
from pydantic import ValidationError
from pydantic_core import to_json

from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.protocol.requests import Request
from vamp.worker import routes
from vamp.worker.sessions import Sessions

LARGEST_REQUEST = 64 * 2**20


@dataclass
class Connection:
    sessions: Sessions
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter

    async def send(self, *updates: object) -> None:
        self._writer.write(b"".join(to_json(update, by_alias=True) + b"\n" for update in updates))
        await self._writer.drain()

    async def closed(self) -> None:
        with suppress(ConnectionError):
            await self._reader.read()


Handler = Callable[[Any, Connection], Awaitable[object]]
H = TypeVar("H", bound=Handler)
ROUTES: dict[str, tuple[type[Request], Handler]] = {}


def route(handler: H) -> H:
    """Serves the request that the handler's first parameter is annotated with. It outlives a client that leaves."""
    request = next(iter(inspect.signature(handler).parameters.values())).annotation
    ROUTES[request.op] = (request, handler)
    return handler


class Server:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self.clients = 0
        self.last_used = time.monotonic()
        for module in iter_modules(routes.__path__, f"{routes.__name__}."):
            import_module(module.name)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(self._sessions, reader, writer)
        self.clients += 1
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await connection.send(await self._answer(reader, connection))
        finally:
            self.clients -= 1
            self.last_used = time.monotonic()
            writer.close()

    async def _answer(self, reader: asyncio.StreamReader, connection: Connection) -> dict[str, object]:
        try:
            request, handler = await _read(reader)
            self._sessions.environments.offer(request.env)
            return {"kind": "result", "value": await handler(request, connection)}
        except (ConnectionError, asyncio.IncompleteReadError):
            raise
        except VampError as error:
            message, status = str(error), error.status
        except OSError as error:
            message, status = str(error), Exit.FAILED
        except Exception as error:
            logging.getLogger(__name__).exception("A request failed")
            message, status = f"vamp failed with {type(error).__name__}. `vamp service logs` has the details.", Exit.FAILED
        return {"kind": "error", "message": message, "status": status}


async def _read(reader: asyncio.StreamReader) -> tuple[Request, Handler]:
    try:
        fields = orjson.loads(await reader.readuntil())
        kind, handler = ROUTES[fields["op"]]
        return kind.model_validate(fields), handler
    except asyncio.LimitOverrunError:
        raise UsageError(f"The request is larger than {LARGEST_REQUEST // 2**20} MB.") from None
    except ValidationError as error:
        fault = error.errors()[0]  # without its input, which may be the environment
        raise UsageError(f"Bad value for {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    except (ValueError, KeyError, TypeError):
        raise UsageError("The service doesn't know this request. `vamp service stop` makes way for a new one.") from None
