"""Requests about the cluster, and those that only another host's client needs to make."""

import asyncio
from typing import TYPE_CHECKING, Any

from vamp.protocol import cluster as c
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.events import Event
from vamp.protocol.listings import Summary
from vamp.records.sessions import list_sessions
from vamp.settings.service.cluster import host_name
from vamp.worker.server import NO_CLUSTER, Connection, route

if TYPE_CHECKING:
    from vamp.worker.cluster.others import Others


@route
async def own_sessions(request: c.ListOwn, connection: Connection) -> list[Summary]:
    return await asyncio.to_thread(list_sessions, connection.sessions.home)


@route
async def events(request: c.ListEvents, connection: Connection) -> list[Event]:
    return (await connection.sessions.find(request.session)).tree.after(request.after)


@route
async def cluster(request: c.ListOthers, connection: Connection) -> dict[str, list[dict[str, Any]]]:
    others = _others(connection)
    surveyed, names = await asyncio.gather(others.survey(), others.directory.names())
    hosts = {name: {"status": "other key", "folders": []} for name in names}
    hosts[others.me.name] = {"status": "this home", "folders": others.me.folders}
    sessions: list[dict[str, Any]] = []
    for card, away in surveyed:
        hosts[card.name] = {"status": "away" if away else "present", "folders": card.folders}
        for row in card.sessions:
            status = "waiting" if away and row["status"] in ("running", "sleeping") else row["status"]
            where = {"host": card.name, "away": away}
            approval = {**row["approval"], **where} if row["approval"] else None
            sessions.append({**row, **where, "status": status, "approval": approval})
    return {"hosts": [{"name": name} | hosts[name] for name in sorted(hosts)], "sessions": sessions}


@route
async def forget_host(request: c.ForgetHost, connection: Connection) -> None:
    others, name = _others(connection), host_name(request.name)
    if not (owner := await others.directory.owner(name)):
        raise UsageError(f"No host has the name {name!r}. `vamp hosts` lists them.")
    if await others.directory.is_present(c.Identity(id=owner, name=name)):
        raise VampError(f"{name} is running. Stop it first.")
    await others.directory.release(name)


def _others(connection: Connection) -> Others:
    if connection.others is None:
        raise UsageError(NO_CLUSTER)
    return connection.others
