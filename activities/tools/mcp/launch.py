"""All that is needed to start one server."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vamp.protocol.mcp import ServerConfig
from vamp.settings.home import Home, private_dir
from vamp.settings.mcp.config import Entry, Expanded
from vamp.settings.service.files import without_secrets
from vamp.settings.trust import project_records

ALSO_INHERITED = ("SHELL", "LOGNAME", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "NODE_EXTRA_CA_CERTS")


@dataclass(frozen=True)
class Launch:
    name: str
    digest: str  # of its entry as written
    settings: Expanded
    workspace: Path
    cwd: str
    env: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, home: Home, entry: Entry, workspace: Path, env: Mapping[str, str]) -> Launch:
        settings = entry.expand(env)
        cwd = os.path.normpath(workspace / os.path.expanduser(settings.config.cwd))
        inherited = without_secrets(env) | {name: env[name] for name in ALSO_INHERITED if name in env}
        if entry.file.parent == home.root and entry.config.command and not entry.config.cwd:
            # Launchers such as `npx` and `python -m` load code from their folder, and nobody has vouched for this one.
            cwd = str(private_dir(private_dir(project_records(home, workspace)) / "mcp"))
            settings = replace(settings, config=_anchored(settings.config, workspace))
            inherited["PATH"] = _path_outside(workspace, env)
        if not os.path.isdir(cwd):
            raise entry.mistake(f"would start in {cwd}, which is not a folder.")
        return cls(entry.name, entry.digest, settings, workspace, cwd, inherited | settings.config.env)

    @property
    def key(self) -> tuple[str, ...]:
        """Sessions share a server when all of this is the same."""
        return self.digest, str(self.workspace), self.settings.config.model_dump_json()

    def log(self, home: Home) -> Path:
        name = re.sub(r"[^\w-]", "_", self.name)[:50]
        return home.logs / "mcp" / f"{name}-{hashlib.sha256(os.fsencode(self.workspace)).hexdigest()[:8]}.log"


def _anchored(config: ServerConfig, workspace: Path) -> ServerConfig:
    """`.`, `./x`, `../x` and `--option=./x` still mean what they would in the workspace."""

    def anchor(text: str) -> str:
        found = re.fullmatch(r"(-[\w-]+=)?(\.\.?(/.*)?)", text)
        return f"{found[1] or ''}{workspace / found[2]}" if found else text

    env = {name: anchor(value) for name, value in config.env.items()}
    return config.model_copy(
        update={"command": anchor(config.command), "args": [*map(anchor, config.args)], "env": env}
    )


def _path_outside(workspace: Path, env: Mapping[str, str]) -> str:
    """Without the project's virtual environment and the like. The user's home folder is no project."""
    folders, project = os.get_exec_path(env), workspace.resolve()
    if not Path(env.get("HOME") or Path.home()).resolve().is_relative_to(project):
        folders = [each for each in folders if not Path(os.path.realpath(each)).is_relative_to(project)]
    return os.pathsep.join(folders)
