"""Takes a request to the function that answers it."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from vamp.protocol.errors import Exit, UsageError, VampError, explain
from vamp.protocol.requests import Request
from vamp.worker.sessions import Sessions

NO_CLUSTER = "The service is on no cluster. Set `temporal.address` in config.yaml, then run `vamp service stop`."


class Connection(ABC):
    """To whoever asked: a client on the socket, or another host."""

    def __init__(self, sessions: Sessions) -> None:
        self.sessions = sessions

    @abstractmethod
    async def send(self, *updates: object) -> None: ...

    @abstractmethod
    async def closed(self) -> None: ...


Handler = Callable[[Any, Connection], Awaitable[object]]
Routes = dict[str, tuple[TypeAdapter[Request], Handler]]  # by `op`
ROUTES: Routes = {}


def routes_of(*handlers: Handler) -> Routes:
    """Each serves the request that its first parameter is annotated with, and must give that request's reply."""
    routes: Routes = {}
    for handler in handlers:
        kind, *_, reply = get_type_hints(handler).values()
        if reply != kind.reply_type():
            raise TypeError(f"{handler.__qualname__} gives {reply}, and {kind.__name__} takes {kind.reply_type()}.")
        routes[kind.op] = TypeAdapter(kind), handler
    return routes


def route[H: Handler](handler: H) -> H:
    """For a handler that needs only the sessions. Its work outlives a client that leaves."""
    ROUTES.update(routes_of(handler))
    return handler


async def dispatch(fields: dict[str, Any], connection: Connection, routes: Routes = ROUTES) -> object:
    request, handler = parse(fields, routes)
    return await handler(request, connection)


def parse(fields: dict[str, Any], routes: Routes) -> tuple[Request, Handler]:
    try:
        kind, handler = routes[fields["op"]]
        return kind.validate_python(fields), handler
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
        message, status = explain(error), Exit.FAILED
    except Exception as error:
        logging.getLogger(__name__).exception("A request failed")
        message, status = f"vamp failed with {type(error).__name__}. `vamp service logs` has the details.", Exit.FAILED
    return {"kind": "error", "message": message, "status": status}


def as_lines(updates: Iterable[object]) -> bytes:
    return b"".join(to_json(update, by_alias=True) + b"\n" for update in updates)
