"""Puts approvals to the editor. Another client may answer first."""

import asyncio
from contextlib import suppress
from typing import Any

import acp
from acp import schema

from vamp.cli.acp.content import diff_content, text_content
from vamp.cli.acp.updates import aside, call_id, tool_kind
from vamp.cli.render.listings import subject
from vamp.cli.render.text import exact, line
from vamp.client import Session
from vamp.protocol import events as e
from vamp.protocol.errors import VampError


class Permissions:
    def __init__(self, session: Session, editor: acp.Client, id: str) -> None:
        self._session, self._editor, self._id = session, editor, id
        self._asking: dict[str, tuple[str, asyncio.Task[None]]] = {}  # by approval, with the session that asks

    def take(self, event: e.Event) -> None:
        match event.data:
            case e.InterruptRequest() as request if request.id not in self._asking:
                self._asking[request.id] = event.session, asyncio.create_task(self._ask(event, request))
            case e.InterruptResponse() | e.TurnEnd():
                self.withdraw(event.session)  # a session has one approval pending at most

    def withdraw(self, session: str | None = None) -> None:
        for id, (asker, task) in list(self._asking.items()):
            if session in (None, asker):
                task.cancel()
                del self._asking[id]

    async def _ask(self, event: e.Event, request: e.InterruptRequest) -> None:
        asked, who = request.payload, "" if event.session == self._session.id else "A sub-agent: "
        # In full, since a title may cut off the part that matters.
        plan, body = request.kind == "plan_approval", subject(asked.tool, asked.args, asked.summary)
        diffs = diff_content(asked.diff or "", asked.args, event.cwd)
        call = schema.ToolCallUpdate(
            tool_call_id=call_id(event, asked.call_id),
            title=who + line(exact(asked.summary)),
            kind=tool_kind(asked.tool),
            status="pending",
            raw_input=asked.args,
            content=[text_content(exact(asked.why)), *(diffs or [text_content(body, verbatim=not plan)])],
        )
        always = schema.PermissionOption(option_id="always", name=_always(asked.rules), kind="allow_always")
        options = [
            schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
            *([always] if asked.rules else []),
            schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
        ]
        with suppress(ConnectionError):
            try:
                if who:  # the editor hears nothing else of this call
                    await self._show(schema.ToolCallStart(**call.model_dump(exclude_none=True)))
                reply = await self._editor.request_permission(session_id=self._id, tool_call=call, options=options)
                # A question that is dismissed stays pending: the editor may only be closing.
                if isinstance(reply.outcome, schema.AllowedOutcome):
                    choice = reply.outcome.option_id
                    approved, saved = choice in ("allow", "always"), choice == "always"
                    if who:
                        status: schema.ToolCallStatus = "completed" if approved else "failed"
                        await self._show(schema.ToolCallProgress(tool_call_id=call.tool_call_id, status=status))
                    await asyncio.to_thread(self._session.answer, request.id, approved, always=saved)
            except (acp.RequestError, ValueError, VampError) as error:
                hint = "" if isinstance(error, VampError) else f". Answer from a shell: `vamp approve {request.id}`"
                await self._show(aside(f"{error}{hint}"))

    async def _show(self, update: Any) -> None:
        await self._editor.session_update(session_id=self._id, update=update)


def _always(rules: list[str]) -> str:
    return f"Always allow {line(exact(', '.join(rules)))}"
