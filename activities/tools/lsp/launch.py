"""How a server is run. It can run the project's code, so that is in the sandbox, or in a trusted project."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vamp.activities.base.site import Site
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.sandbox.environment import open_environment
from vamp.activities.sandbox.layout import digest
from vamp.activities.sandbox.setup import Setup
from vamp.activities.tools.lsp.source import Unavailable
from vamp.activities.tools.lsp.watch import only
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import list_files
from vamp.protocol.errors import VampError
from vamp.settings.programs.language_servers import environment_for, find_server, how_to_get
from vamp.settings.programs.languages import Language
from vamp.settings.trust import is_trusted


@dataclass(frozen=True)
class Launch:
    language: Language
    root: Path
    name: str
    command: list[str]
    env: dict[str, str] = field(repr=False)
    options: dict[str, Any]
    settings: dict[str, Any]
    confined: bool


def identity(setup: Setup, language: Language, root: Path) -> object:
    """Sessions share a server only if they would confine it alike."""
    return language.name, root, setup.site.folders, setup.wanted == "none"


async def trusted(site: Site) -> bool:
    return await asyncio.to_thread(is_trusted, site.home, site.project)


def installed(site: Site, language: Language) -> list[str]:
    if not (command := find_server(language, site.env.get("PATH"))):
        raise Unavailable(f"no server for {language.name} is installed (the user can get one: {how_to_get(language)})")
    return command


async def plan_launch(workspace: Workspace, sandbox: Sandbox, language: Language, root: Path) -> Launch:
    """Turning the sandbox off for commands is not enough: a server starts with no question asked."""
    site, setup = workspace.site, sandbox.setup
    plain = installed(site, language)
    command, env, confined, name = plain, open_environment(setup), False, Path(plain[0]).name
    if not (setup.wanted == "none" and await trusted(site)):
        try:
            (command, env), confined = await sandbox.confine(plain), True
        except VampError as error:
            if not await trusted(site):
                raise Unavailable(
                    f"{name} can run the project's code, and has no sandbox here ({str(error).rstrip('.')}). "
                    "The user can allow it with `vamp trust`"
                ) from None
    # What a confined server writes, a command can write too, so no unconfined one may read it.
    caches = Path(env["XDG_CACHE_HOME"]) if confined else site.home.root
    state = caches / "language-servers" / digest(identity(setup, language, root))

    def filled(value: Any) -> Any:
        return value.replace("$state", str(state)) if isinstance(value, str) else value

    options = language.options | (await _plain_c(workspace, root) if name == "clangd" else {})
    return Launch(
        language,
        root,
        name,
        command=[filled(part) for part in command],
        env=environment_for(plain[0], env) | {key: filled(value) for key, value in language.env.items()},
        options={key: filled(value) for key, value in options.items()},
        settings=language.settings | _interpreter(site, root),
        confined=confined,
    )


async def _plain_c(workspace: Workspace, root: Path) -> dict[str, Any]:
    """With no compile commands clangd reads headers as C++, and then cannot match their names with those in C files."""
    sources = await list_files(workspace, root, *only([".c", ".cc", ".cpp", ".cxx", ".hpp"]))
    return {"fallbackFlags": ["-xc"]} if sources and all(name.endswith(".c") for name in sources) else {}


def _interpreter(site: Site, root: Path) -> dict[str, Any]:
    """A virtual environment counts even if it was not activated. A worktree may have only its checkout's."""
    folders = [folder / name for folder in (root, site.project) for name in (".venv", "venv")]
    found = next((python for folder in folders if os.path.exists(python := folder / "bin/python")), None)
    return {"python": {"pythonPath": str(found)}} if found else {}
