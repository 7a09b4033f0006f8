"""All that an effect may know about the session that it works for."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from vamp.activities.base.journal import Operation
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.warm import Warm
from vamp.protocol.base import stable_id
from vamp.protocol.config import Config, Profile
from vamp.protocol.events import Data, Draft, Event
from vamp.protocol.live import Live
from vamp.protocol.options import Options
from vamp.protocol.state import State
from vamp.records.blobs import Blobs
from vamp.settings.config import load_config
from vamp.settings.home import Home

_path = lru_cache(256)(Path)  # a step asks for the same few dozens of times


@dataclass
class Session:
    """Made anew for each step. Keep what must last in `warm`, in the journal or in an event."""

    home: Home
    log: SessionLog
    state: State
    warm: Warm
    env: dict[str, str] = field(repr=False)  # the user's shell's, keys included: never record it or pass it on whole

    @property
    def id(self) -> str:
        return self.log.session

    @property
    def options(self) -> Options:
        return self.state.options

    @property
    def workspace(self) -> Path:
        return _path(self.options.cwd)

    @property
    def project(self) -> Path:
        """The workspace, or the checkout that it is a worktree of."""
        return _path(self.options.project or self.options.cwd)

    @property
    def planning(self) -> bool:
        return self.state.progress.mode == "plan"

    @property
    def events(self) -> list[Event]:
        """The current branch's story, oldest first. It is empty before the session's first message."""
        return self.log.tree.path()

    @cached_property
    def config(self) -> Config:
        return load_config(self.home, self.project, Path(self.options.config) if self.options.config else None)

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
    def data(self) -> Path:
        return self.home.session_data(self.id)

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.home, self.id)

    def operation(self, id: str) -> Operation:
        return Operation(self.data / "journal", id)

    async def record(self, *datas: Data) -> None:
        drafts = (Draft.of(stable_id(self.state.head, index, data.type), data) for index, data in enumerate(datas))
        await self.log.append(self.log.tree.current, *drafts)

    def show(self, live: Live) -> None:
        self.log.feed.publish(live)

    def notice(self, text: str) -> None:
        """Tells the user, once."""
        self.log.feed.notice_once(text)
