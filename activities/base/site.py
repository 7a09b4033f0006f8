"""Where a session works, and where vamp keeps what belongs to it."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

from vamp.activities.base.journal import Operation
from vamp.protocol.options import Options
from vamp.records.blobs import Blobs
from vamp.settings.home import Home

_path = lru_cache(256)(Path)  # a step asks for the same few dozens of times


@dataclass(frozen=True)
class Site:
    home: Home
    session: str
    workspace: Path
    project: Path  # the workspace, or the checkout that it is a worktree of
    added: tuple[Path, ...]
    config_file: Path | None
    env: dict[str, str] = field(repr=False)  # the user's shell's, keys included: never record it or pass it on whole

    @classmethod
    def of(cls, home: Home, session: str, options: Options, env: dict[str, str]) -> Self:
        folders = _path(options.cwd), _path(options.project or options.cwd), tuple(map(_path, options.add_dirs))
        return cls(home, session, *folders, _path(options.config) if options.config else None, env)

    @property
    def folders(self) -> tuple[Path, ...]:
        return self.workspace, *self.added

    @property
    def user_home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def data(self) -> Path:
        return self.home.session_data(self.session)

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.home, self.session)

    def operation(self, id: str) -> Operation:
        return Operation(self.data / "journal", id)
