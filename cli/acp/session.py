"""One session, as an editor sees it. It is followed all along, so what other clients do shows too."""

import asyncio
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, Literal, cast

import acp
from acp import schema

from vamp.cli.acp.content import read_prompt
from vamp.cli.acp.permissions import Permissions
from vamp.cli.acp.updates import Translator, aside
from vamp.client import Session
from vamp.protocol import events as e
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.flags import Policy
from vamp.protocol.live import Lost, Recorded, Update

MODES = {
    "default": ("Default", "Edits and sandboxed commands run. What is risky asks."),
    "ask": ("Ask", "Each edit and command asks."),
    "plan": ("Plan", "Nothing changes until you approve a plan."),
    "yes": ("Don't ask", "Tool calls run unasked. Deny rules and the sandbox still hold."),
    "unattended": ("Unattended", "What would ask is denied."),
}
STOP_REASONS: dict[str, Literal["end_turn", "max_turn_requests", "cancelled"]] = {
    "done": "end_turn",
    "limit": "max_turn_requests",
    "stopped": "cancelled",
}


class EditorSession:
    def __init__(self, session: Session, editor: acp.Client, id: str) -> None:
        self._session, self._editor, self._id = session, editor, id
        self._policy = session.flags["policy"]
        self._planning = False
        self._translator = Translator()
        self._permissions = Permissions(session, editor, id)
        self._updates: asyncio.Queue[Update] = asyncio.Queue()
        self._sending = asyncio.Lock()  # until a message's id is known, neither its event nor a stop can be placed
        self._prompts: dict[str, asyncio.Future[e.TurnEnd]] = {}  # by message
        self._heard: list[str] = []  # those of them that the running turn has taken
        self._pump: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """Replays the conversation so far, and follows it from there."""
        tree, loop = await asyncio.to_thread(self._session.tree), asyncio.get_running_loop()
        for event in tree.path():
            await self._show(*self._translator.translate(Recorded(event=event)))
        self._planning = await asyncio.to_thread(self._session.mode) == "plan"
        if tree.events and (turn := tree.state.turn) and turn.approval:
            self._permissions.take(next(event for event in reversed(tree.path()) if event.data == turn.approval))

        def receive(update: Update) -> None:
            with suppress(RuntimeError):  # the editor has left
                loop.call_soon_threadsafe(self._updates.put_nowait, update)

        self._session.watch(receive, tree.seq)
        self._pump = asyncio.create_task(self._follow())

    def close(self) -> None:
        self._session.unwatch()
        self._permissions.withdraw()
        self._fail_prompts("The session was closed here. Its turn goes on.")
        if self._pump:
            self._pump.cancel()

    async def prompt(self, blocks: list[Any]) -> schema.PromptResponse:
        ended: asyncio.Future[e.TurnEnd] = asyncio.get_running_loop().create_future()
        async with self._sending:
            with TemporaryDirectory() as folder:
                text, context, self._session.images = read_prompt(blocks, folder)
                sent = await asyncio.to_thread(self._session.send, text, context)
            self._prompts[sent.id] = ended
            notices, self._session.notices = dict.fromkeys([*self._session.notices, *sent.notices]), []
            await self._show(*map(aside, notices))
        end = await ended
        if end.outcome == "failed":
            raise VampError(end.reason)
        return schema.PromptResponse(stop_reason=STOP_REASONS[end.outcome])

    async def cancel(self) -> None:
        async with self._sending:
            await asyncio.to_thread(self._session.stop)

    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=id, name=name, description=text) for id, (name, text) in MODES.items()]
        return schema.SessionModeState(
            current_mode_id="plan" if self._planning else self._policy, available_modes=modes
        )

    async def set_mode(self, id: str) -> None:
        if id not in MODES:
            raise UsageError(f"There is no mode {id!r}. The modes are: {', '.join(MODES)}.")
        policy = self._policy if id == "plan" else cast(Policy, id)
        async with self._sending:
            await asyncio.to_thread(self._session.configure, policy=policy, mode="plan" if id == "plan" else "normal")
            self._policy, self._planning = policy, id == "plan"

    async def _show(self, *updates: Any) -> None:
        for update in updates:
            await self._editor.session_update(session_id=self._id, update=update)

    async def _follow(self) -> None:
        with suppress(ConnectionError):
            while True:
                match update := await self._updates.get():
                    case Lost(message=message):
                        self._fail_prompts(message)
                    case Recorded():
                        await self._take(update)
                    case _:
                        await self._show(*self._translator.translate(update))

    async def _take(self, update: Recorded) -> None:
        event = update.event
        if event.session != self._session.id:
            self._permissions.take(event)
            return
        if isinstance(event.data, e.UserMessage):
            async with self._sending:
                if event.uuid in self._prompts:
                    self._heard.append(event.uuid)
                    return
        await self._show(*self._translator.translate(update))
        self._permissions.take(event)
        match event.data:
            case e.TurnEnd() as end:
                while self._heard:
                    if (prompt := self._prompts.pop(self._heard.pop(), None)) and not prompt.done():
                        prompt.set_result(end)
            case e.ModeSwitch(mode=mode):
                self._planning = mode == "plan"
                await self._show(schema.CurrentModeUpdate(current_mode_id=self.modes().current_mode_id))
            case e.Settings(options=options):
                self._policy = options.policy
                await self._show(schema.CurrentModeUpdate(current_mode_id=self.modes().current_mode_id))

    def _fail_prompts(self, message: str) -> None:
        while self._prompts:
            if not (prompt := self._prompts.popitem()[1]).done():
                prompt.set_exception(VampError(message))
