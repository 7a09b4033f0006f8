"""Requests about the cluster, and those that only another host's client needs to make."""

import asyncio

from vamp.protocol import requests as r
from vamp.protocol.errors import UsageError
from vamp.protocol.events import Event
from vamp.protocol.listings import Cluster, Summary
from vamp.records.sessions import list_sessions
from vamp.worker.routes.table import NO_CLUSTER, Connection, route


@route
async def own_sessions(request: r.ListOwn, connection: Connection) -> list[Summary]:
    return await asyncio.to_thread(list_sessions, connection.sessions.home)


@route
async def events(request: r.ListEvents, connection: Connection) -> list[Event]:
    return (await connection.sessions.find(request.session)).tree.after(request.after)


@route
async def list_others(request: r.ListOthers, connection: Connection) -> Cluster:
    """On a cluster, `Others` answers this and the next."""
    raise UsageError(NO_CLUSTER)


@route
async def forget_host(request: r.ForgetHost, connection: Connection) -> None:
    raise UsageError(NO_CLUSTER)
