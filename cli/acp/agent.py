"""Answers an editor's requests. The sessions are the service's, and outlive the editor."""

import asyncio
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

from vamp import __version__
from vamp.cli.acp.session import EditorSession
from vamp.cli.chat import Chat, Line
from vamp.cli.listings import own_sessions
from vamp.cli.output import describe_error
from vamp.cli.service import Service
from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.settings.home import Home

INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603


class ServiceFrom(Service):
    """An editor starts its agent anywhere, and names a folder for each session."""

    def __init__(self, cwd: str) -> None:
        if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
            raise UsageError(f"{cwd} is not the absolute path of a folder.")
        super().__init__()
        self.cwd = str(Path(cwd).resolve())

    def stream(self, op: str, **fields: Any) -> Iterator[Line]:
        return super().stream(op, **fields | {"cwd": self.cwd})


@contextmanager
def reported() -> Generator[None]:
    try:
        yield
    except (VampError, OSError) as error:
        wrong_usage = isinstance(error, VampError) and error.status == Exit.USAGE
        raise acp.RequestError(INVALID_PARAMS if wrong_usage else INTERNAL_ERROR, describe_error(error)) from None


class Agent:
    def __init__(self, flags: dict[str, Any]) -> None:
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
            service = ServiceFrom(cwd)
            chat = Chat(self._flags, service)
            chat.cwd = service.cwd
            chat.notices = (await asyncio.to_thread(chat.describe)).notices
            session = await self._open(chat, chat.session, mcp_servers)
        return schema.NewSessionResponse(session_id=chat.session, modes=session.modes())

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with reported():
            chat = await asyncio.to_thread(Chat.resume, session_id, self._flags, ServiceFrom(cwd))
            session = await self._open(chat, session_id, mcp_servers)
        return schema.LoadSessionResponse(modes=session.modes())

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        rows = await asyncio.to_thread(own_sessions, Home(), cwd and os.path.realpath(cwd))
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

    async def _open(self, chat: Chat, id: str, mcp_servers: list[Any] | None) -> EditorSession:
        if mcp_servers:
            names = ", ".join(server.name for server in mcp_servers)
            chat.notices.append(f"vamp doesn't use the editor's MCP servers ({names}). Add them with `vamp mcp add`.")
        if earlier := self._sessions.get(id):
            earlier.close()
        session = self._sessions[id] = EditorSession(chat, self._editor, id)
        await session.open()
        return session

    def _find(self, id: str) -> EditorSession:
        if id not in self._sessions:
            raise acp.RequestError.session_not_found(id)
        return self._sessions[id]


async def serve(flags: dict[str, Any]) -> None:
    agent = Agent(flags)
    try:
        await acp.run_agent(cast(acp.Agent, agent))  # the SDK refuses the methods that it lacks
    finally:
        agent.close()
