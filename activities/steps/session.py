"""A session for the length of one step. It hands each effect the part that the effect uses."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

from vamp.activities.base.hosts import HostRules
from vamp.activities.base.journal import Operation
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.base.site import Site
from vamp.activities.gate.permissions import load_permissions
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.sight import seen_at
from vamp.activities.steps.parts import Parts
from vamp.activities.tools import builtin
from vamp.activities.tools.lsp.pool import Languages
from vamp.activities.tools.memory.index import Source
from vamp.activities.tools.memory.search import Library
from vamp.activities.tools.registry import builtin_tools, offered_tools
from vamp.activities.tools.tool import Situation, Tool
from vamp.activities.workspace.checkpoints.turns import Turns
from vamp.activities.workspace.files.paths import Workspace
from vamp.protocol.base import stable_id
from vamp.protocol.config import Config, Profile
from vamp.protocol.events import Billed, Data, Draft, Event, ToolResult, UserMessage
from vamp.protocol.options import Options
from vamp.protocol.state import State
from vamp.settings.config import load_config
from vamp.settings.home import Home


@dataclass
class Session:
    """Keep what must last in `host`, in the journal or in an event."""

    host: Parts
    log: SessionLog
    state: State
    env: dict[str, str] = field(repr=False)  # the user's shell's, keys included: never record it or pass it on whole

    @classmethod
    def of(cls, host: Parts, log: SessionLog) -> Self:
        return cls(host, log, log.tree.state, host.engine.environment(log.session))

    @property
    def id(self) -> str:
        return self.log.session

    @property
    def options(self) -> Options:
        return self.state.options

    @property
    def home(self) -> Home:
        return self.host.home

    @property
    def site(self) -> Site:
        return Site.of(self.home, self.id, self.options, self.env)

    @property
    def planning(self) -> bool:
        return self.state.progress.mode == "plan"

    @property
    def events(self) -> list[Event]:
        """The current branch's story, oldest first. It is empty before the session's first message."""
        return self.log.tree.path()

    @cached_property
    def config(self) -> Config:
        return load_config(self.home, self.site.project, self.site.config_file)

    @property
    def profile_name(self) -> str:
        return self.options.profile or ("planner" if self.planning else "coder")

    @property
    def profile(self) -> Profile:
        return self.config.profiles.get(self.profile_name) or Profile()

    @property
    def allowed_tools(self) -> list[str] | None:
        """None allows all."""
        own, inherited = self.profile.tools, self.options.tools
        return inherited if own is None else [name for name in own if inherited is None or name in inherited]

    @property
    def workspace(self) -> Workspace:
        site = self.site
        rules = partial(load_permissions, site.home, site.project, builtin.NAMES)
        return Workspace(site, rules, self.events, self.notice, lambda *path: seen_at(self.sandbox.setup, *path))

    @property
    def sandbox(self) -> Sandbox:
        setup = Setup.of(self.site, self.config, self.options.sandbox, self.log.feed.publish)
        turn = self.state.turn.id if self.state.turn else ""
        return Sandbox(self.host.sandboxes, setup, turn, self._hosts, self._at_risk)

    @property
    def turns(self) -> Turns:
        return Turns(self.host.checkpoints, self.workspace, self.log)

    @property
    def languages(self) -> Languages:
        return Languages(self.host.language_servers, self.workspace, self.sandbox, self._last_change)

    @property
    def library(self) -> Library:
        source = Source()
        if name := self.config.memory.embedding_model:
            identity = f"{entry.model} {entry.api_base or ''}" if (entry := self.config.models.get(name)) else name
            source = Source(
                name, identity, partial(self.host.models.embed, self.config, self.env, name, bill=self._bill_aside)
            )
        return Library(self.home, self.site.project, self.host.index, source)

    @property
    def situation(self) -> Situation:
        turn = self.state.turn.id if self.state.turn else None
        is_sub_agent = bool(self.events and self.log.tree.start.parent)
        return Situation(self.site, self.events, turn, self.allowed_tools, is_sub_agent, self.notice)

    async def tools(self) -> list[Tool[Any]]:
        return await offered_tools(self.host.mcp, self.situation)

    def operation(self, id: str) -> Operation:
        return self.site.operation(id)

    async def record(self, *datas: Data) -> None:
        drafts = (Draft.of(stable_id(self.state.head, index, data.type), data) for index, data in enumerate(datas))
        await self.log.append(self.log.tree.current, *drafts)

    async def _bill_aside(self, id: str, billed: Billed) -> None:
        """Embeddings may be made for no session, as by `vamp memory`, or outlast one that is deleted."""
        if self.log.tree.events and self.home.session_file(self.id).exists():
            await self.log.append(self.log.tree.current, Draft.of(id, billed))

    def notice(self, text: str) -> None:
        """Tells the user, once."""
        self.log.feed.notice_once(text)

    def _hosts(self) -> HostRules:
        return load_permissions(self.home, self.site.project, builtin.NAMES).hosts(self.config.sandbox.hosts)

    def _at_risk(self) -> list[str]:
        """A sub-agent's changes are undone with the turn that it is in, whose log is in memory while it waits."""
        log = self.log
        while log.tree.events and (parent := self.host.logs.peek(log.tree.start.parent or "")):
            log = parent
        return Turns(self.host.checkpoints, self.workspace, log).at_risk()

    def _last_change(self) -> object:
        """The newest event after which files may differ."""
        reads = {tool.name for tool in builtin_tools() if tool.effect == "read"}
        for event in reversed(self.log.tree.events):
            data = event.data
            if isinstance(data, UserMessage) or (isinstance(data, ToolResult) and data.tool_name not in reads):
                return event.uuid
        return self.id
