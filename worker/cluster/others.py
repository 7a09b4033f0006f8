"""The other hosts, for this home's clients: what they hold, and which of them a request is for."""

import asyncio
from collections.abc import Awaitable
from contextlib import aclosing
from typing import Any

from pydantic_core import from_json

from vamp.protocol import requests as r
from vamp.protocol.cluster import Card, Identity
from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.protocol.listings import Cluster, Host, Summary
from vamp.protocol.live import Notice
from vamp.records.sessions import lineage, list_sessions, pick, session_ids
from vamp.settings.service.cluster import host_name
from vamp.worker.cluster.access import Unreachable, check, watched
from vamp.worker.cluster.admission import LEFT_IF_AWAY, READS, check_request, names_folder, offered
from vamp.worker.cluster.calling import Caller, Lost
from vamp.worker.cluster.directory import Directory
from vamp.worker.routes.table import Connection, Routes, dispatch
from vamp.worker.sessions import Sessions, is_session_id
from vamp.worker.workflows import patiently

NEEDS_TEMPORAL = LEFT_IF_AWAY | {r.Ping.op}  # these would wait out a partition in silence
ABOUT_CLUSTER = {r.ListOthers.op, r.ForgetHost.op}


class Others:
    def __init__(self, me: Identity, sessions: Sessions) -> None:
        self.me, self._home, self.client = me, sessions.home, sessions.workflows.client
        self.directory = Directory(self.client)
        self._caller = Caller(self._home, self.client, self.directory)

    async def survey(self) -> list[tuple[Card, bool]]:
        """Each host that shares this home's key, and whether it is away. One that is there lists its sessions anew."""

        async def ask(card: Card) -> tuple[Card, bool] | None:
            async with aclosing(self._caller.call(card, {"op": r.ListOwn.op, "id": "", "cwd": "/"})) as lines:
                try:
                    line = await anext(lines)
                except Lost:
                    line = None
                except UsageError:
                    return None
            rows = from_json(line).get("value") if line else None
            return (card, True) if rows is None else (card.model_copy(update={"sessions": rows}), False)

        cards = [card for card in (await self.directory.cards()).values() if card and card.id != self.me.id]
        return [answer for answer in await asyncio.gather(*map(ask, cards)) if answer]

    async def list_others(self, request: r.ListOthers, connection: Connection) -> Cluster:
        surveyed, names = await asyncio.gather(self.survey(), self.directory.names())
        hosts = {name: Host(name=name, status="other key", folders=[]) for name in names}
        hosts[self.me.name] = Host(name=self.me.name, status="this home", folders=self.me.folders)
        for card, away in surveyed:
            hosts[card.name] = Host(name=card.name, status="away" if away else "present", folders=card.folders)
        sessions = [_placed(row, card.name, away) for card, away in surveyed for row in card.sessions]
        return Cluster(hosts=[hosts[name] for name in sorted(hosts)], sessions=sessions)

    async def forget_host(self, request: r.ForgetHost, connection: Connection) -> None:
        directory, name = self.directory, host_name(request.name)
        if not (owner := await directory.owner(name)):
            raise UsageError(f"No host has the name {name!r}. `vamp hosts` lists them.")
        if await directory.is_present(Identity(id=owner, name=name)):
            raise VampError(f"{name} is running. Stop it first.")
        await directory.release(name)

    async def dispatch(self, fields: dict[str, Any], connection: Connection, routes: Routes) -> object:
        try:
            if host := await watched(self.client, self._locate(fields)):
                forwarding = watched(self.client, self._forward(host, fields, connection))
                # What changes a session outlives a client that leaves, as it does here.
                return await (_while_heard(forwarding, connection) if fields["op"] in READS else forwarding)
            if fields["op"] in NEEDS_TEMPORAL:
                await check(self.client)
        except Unreachable as error:
            if fields["op"] != r.Follow.op:
                raise
            await connection.send(Notice(text=f"{error} Waiting for it."))
            await _while_heard(patiently(self.directory.names), connection)
            raise Lost from None
        answering = dispatch(fields, connection, routes)
        return await (watched(self.client, answering) if fields["op"] in ABOUT_CLUSTER else answering)

    async def _locate(self, fields: dict[str, Any]) -> Card | None:
        """None is this host. It replaces a prefix in `fields` with the whole id."""
        if name := fields.get("host"):
            if host_name(name) != self.me.name:
                return await self.directory.named(host_name(name))
            if names_folder(fields):
                fields["cwd"] = offered(self.me, fields["cwd"])
            return None
        if isinstance(fields.get("approval"), str):
            return await self._locate_approval(fields)
        session = fields.get("session")
        if not isinstance(session, str) or fields.get("new"):
            return None
        if is_session_id(session := session.lower()):
            if self._home.session_file(session).exists() or self._home.session_data(session).exists():
                return None
            if (holder := await self.directory.holder(session)) not in (None, self.me.id):
                if card := await self.directory.card(str(holder)):
                    return card
                raise UsageError(f"Session {session} is on a host with another payload key. `vamp hosts` lists them.")
        owners: dict[str, Card | None] = {row["id"]: card for card, _ in await self.survey() for row in card.sessions}
        if is_session_id(session):
            return owners.get(session)
        owners |= dict.fromkeys(session_ids(self._home))
        fields["session"] = pick(session, owners, "session", "vamp sessions")
        return owners[fields["session"]]

    async def _locate_approval(self, fields: dict[str, Any]) -> Card | None:
        """An answer names the approval that its sender could see, so that it never lands on a later one."""
        prefix, own = fields["approval"].strip().lower(), _answerable(list_sessions(self._home))
        if prefix in own:
            return None
        theirs = {id: (card, ids) for card, _ in await self.survey() for id, ids in _answerable(card.sessions).items()}
        if not any(id.startswith(prefix) for id in theirs):
            return None
        id = pick(prefix, {*own, *theirs}, "pending approval or session", "vamp approvals")
        card, pending = theirs[id]
        if len(pending) > 1:
            raise UsageError(f"Session {id} has several pending approvals: {', '.join(pending)}. Name one.")
        fields["approval"] = pending[0]
        return card

    async def _forward(self, host: Card, fields: dict[str, Any], connection: Connection) -> object:
        check_request(fields, host.name)
        if fields.get("new") and not await self.directory.is_present(host):
            raise VampError(f"{host.name} is away, so nothing was started. `vamp hosts` shows who is there.")
        request, told = {name: value for name, value in fields.items() if name != "env"}, False
        if not names_folder(fields):
            request["cwd"] = "/"
        async with aclosing(self._caller.call(host, request)) as lines:
            async for line in lines:
                update: Any = None if line is None else from_json(line)
                match update:
                    case None if fields["op"] in LEFT_IF_AWAY and not fields.get("new"):
                        await connection.send(Notice(text=f"{host.name} is away. This takes effect on its return."))
                        return _provisional(host, fields)
                    case None:
                        if not told:
                            await connection.send(Notice(text=f"{host.name} is away. The session waits for it."))
                    case {"kind": "result", "value": value}:
                        return value | {"host": host.name} if fields["op"] == r.Open.op else value
                    case {"kind": "error", "message": message, "status": status}:
                        raise VampError(message, Exit(status))
                    case _:
                        await connection.send(update)
                told = line is None
        raise Lost


async def _while_heard(work: Awaitable[object], connection: Connection) -> object:
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(connection.closed())
    await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    leaving.cancel()
    if working.cancel():
        raise Lost
    return working.result()


def _answerable(rows: list[Summary]) -> dict[str, list[str]]:
    """The pending approvals that each id stands for: an approval's own, or that of a session that waits for it."""
    by_id, ids = {row["id"]: row for row in rows}, dict[str, list[str]]()
    for approval in (row["approval"] for row in rows if row["approval"]):
        for id in (approval["id"], *lineage(approval["session"], by_id)):
            ids.setdefault(id, []).append(approval["id"])
    return ids


def _provisional(host: Card, fields: dict[str, Any]) -> object:
    """The result of a request that has been left for its host."""
    if fields["op"] == r.Send.op:
        return r.Accepted(session=fields["session"], seq=0)
    approvals = (row["approval"] for row in host.sessions if row["approval"])
    return next((approval for approval in approvals if approval["id"] == fields.get("approval")), None)


def _placed(row: Summary, host: str, away: bool) -> Summary:
    return row | {
        "host": host,
        "away": away,
        "status": "waiting" if away and row["status"] in ("running", "sleeping") else row["status"],
        "approval": row["approval"] | {"host": host, "away": away} if row["approval"] else None,
    }
