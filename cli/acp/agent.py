"""Answers an editor's requests. The sessions are the service's, and outlive the editor."""

import asyncio
import os
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any, cast

import acp
from acp import schema

from vamp import __version__
from vamp.cli.acp.session import EditorSession
from vamp.cli.output import describe_error, tell
from vamp.client import Client, Session
from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.protocol.flags import Flags

INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603


def client_in(cwd: str) -> Client:
    """An editor starts its agent anywhere, and names a folder for each session."""
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise UsageError(f"{cwd} is not the absolute path of a folder.")
    return Client(cwd=cwd, on_notice=tell)


@contextmanager
def reported() -> Generator[None]:
    try:
        yield
    except (VampError, OSError) as error:
        wrong_usage = isinstance(error, VampError) and error.status == Exit.USAGE
        raise acp.RequestError(INVALID_PARAMS if wrong_usage else INTERNAL_ERROR, describe_error(error)) from None


class Agent:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._sessions: dict[str, EditorSession] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="vamp", version=__version__),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                session_capabilities=schema.SessionCapabilities(list=schema.SessionListCapabilities()),
            ),
        )

    async def new_session(self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any) -> schema.NewSessionResponse:
        with reported():
            session = client_in(cwd).new(**self._flags)
            session.notices = (await asyncio.to_thread(session.describe)).notices
            shown = await self._open(session, session.id, mcp_servers)
        return schema.NewSessionResponse(session_id=session.id, modes=shown.modes())

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with reported():
            session = await asyncio.to_thread(Session(client_in(cwd), self._flags, session_id).open, move=True)
            shown = await self._open(session, session_id, mcp_servers)
        return schema.LoadSessionResponse(modes=shown.modes())

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        rows = await asyncio.to_thread(Client().stored.sessions, cwd and os.path.realpath(cwd))
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=row["id"], cwd=row["cwd"], title=row["preview"], updated_at=row["updated"]
                )
                for row in rows
            ]
        )

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with reported():
            return await self._find(session_id).prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            await session.cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        with reported():
            await self._find(session_id).set_mode(mode_id)
        return schema.SetSessionModeResponse()

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    async def _open(self, session: Session, id: str, mcp_servers: list[Any] | None) -> EditorSession:
        if mcp_servers:
            names = ", ".join(server.name for server in mcp_servers)
            session.notices.append(
                f"vamp doesn't use the editor's MCP servers ({names}). Add them with `vamp mcp add`."
            )
        if earlier := self._sessions.get(id):
            earlier.close()
        shown = self._sessions[id] = EditorSession(session, self._editor, id)
        await shown.open()
        return shown

    def _find(self, id: str) -> EditorSession:
        if id not in self._sessions:
            raise acp.RequestError.session_not_found(id)
        return self._sessions[id]


async def serve(flags: Flags) -> None:
    agent = Agent(flags)
    try:
        await acp.run_agent(cast(acp.Agent, agent))  # the SDK refuses the methods that it lacks
    finally:
        agent.close()
