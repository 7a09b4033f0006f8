"""The client for asyncio. Each method is the blocking client's, on a thread, so no logic is written twice."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import closing
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Self

from vamp.client.blocking import Client
from vamp.client.session import Session
from vamp.client.turn import Result
from vamp.protocol.requests import Request

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from vamp.protocol.events import Event
    from vamp.protocol.live import Update

MOST_WAITING = 1000  # calls at once. asyncio's own pool has a few threads, which those who follow would use up.


class _Twin[Blocking]:
    def __init__(self, blocking: Blocking, threads: Executor) -> None:
        self.blocking, self._threads = blocking, threads

    async def _run[T](self, work: Callable[[], T]) -> T:
        import asyncio

        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def _each[T](self, items: Iterator[T]) -> AsyncIterator[T]:
        while (item := await self._run(lambda: next(items, None))) is not None:
            yield item


def _awaitable[Blocking, **P, R](
    method: Callable[Concatenate[Blocking, P], R],
) -> Callable[Concatenate[_Twin[Blocking], P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: _Twin[Blocking], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self._run(partial(method, self.blocking, *args, **kwargs))

    return call


class AsyncSession(_Twin[Session]):
    @property
    def id(self) -> str:
        return self.blocking.id

    @property
    def notices(self) -> list[str]:
        return self.blocking.notices

    send = _awaitable(Session.send)
    spawn = _awaitable(Session.spawn)
    shell = _awaitable(Session.shell)
    configure = _awaitable(Session.configure)
    stop = _awaitable(Session.stop)
    approve = _awaitable(Session.approve)
    deny = _awaitable(Session.deny)
    answer = _awaitable(Session.answer)
    fork = _awaitable(Session.fork)
    switch = _awaitable(Session.switch)
    compact = _awaitable(Session.compact)
    undo = _awaitable(Session.undo)
    preview_undo = _awaitable(Session.preview_undo)
    redo = _awaitable(Session.redo)
    diff = _awaitable(Session.diff)
    delete = _awaitable(Session.delete)
    jobs = _awaitable(Session.jobs)
    describe = _awaitable(Session.describe)
    tools = _awaitable(Session.tools)
    config = _awaitable(Session.config)
    mode = _awaitable(Session.mode)
    tree = _awaitable(Session.tree)

    async def events(self) -> AsyncIterator[Event]:
        with closing(await self._run(self.blocking.turn)) as turn:
            async for event in self._each(turn.events()):
                yield event

    async def result(self) -> Result:
        with closing(await self._run(self.blocking.turn)) as turn:
            return await self._run(turn.result)


def _giving_session[**P](
    method: Callable[Concatenate[Client, P], Session],
) -> Callable[Concatenate[_Twin[Client], P], Coroutine[Any, Any, AsyncSession]]:
    @wraps(method)
    async def call(self: _Twin[Client], /, *args: P.args, **kwargs: P.kwargs) -> AsyncSession:
        return AsyncSession(await _awaitable(method)(self, *args, **kwargs), self._threads)

    return call


class AsyncClient(_Twin[Client]):
    """It takes what `Client` takes."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        from concurrent.futures import ThreadPoolExecutor

        super().__init__(Client(*args, **settings), ThreadPoolExecutor(MOST_WAITING, "vamp-client"))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    new = _giving_session(Client.new)
    start = _giving_session(Client.start)
    resume = _giving_session(Client.resume)
    sessions = _awaitable(Client.sessions)
    approvals = _awaitable(Client.approvals)

    async def call[Reply](self, request: Request[Reply]) -> Reply:
        return await self._run(partial(self.blocking.call, request))

    async def follow(self, session: str, after: int = 0) -> AsyncIterator[Update]:
        with closing(self.blocking.follow(session, after)) as updates:
            async for update in self._each(iter(updates)):
                yield update

    def close(self) -> None:
        self.blocking.close()
