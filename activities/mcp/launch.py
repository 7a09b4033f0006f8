"""All that is needed to start one server."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vamp.store.home import Home
from vamp.store.mcp_config import Entry, Expanded
from vamp.store.service import without_secrets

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
    def of(cls, entry: Entry, workspace: Path, env: Mapping[str, str]) -> "Launch":
        settings = entry.expand(env)
        cwd = os.path.normpath(workspace / os.path.expanduser(settings.config.cwd))
        if not os.path.isdir(cwd):
            raise entry.mistake(f"would start in {cwd}, which is not a folder.")
        inherited = without_secrets(env) | {name: env[name] for name in ALSO_INHERITED if name in env}
        return cls(entry.name, entry.digest, settings, workspace, cwd, inherited | settings.config.env)

    @property
    def key(self) -> tuple[str, ...]:
        """Sessions share a server when all of this is the same."""
        return self.digest, str(self.workspace), self.settings.config.model_dump_json()

    def log(self, home: Home) -> Path:
        name = re.sub(r"[^\w-]", "_", self.name)[:50]
        return home.logs / "mcp" / f"{name}-{hashlib.sha256(os.fsencode(self.cwd)).hexdigest()[:8]}.log"
