"""How a server is run. It can run the project's code, so that is in the sandbox, or in a trusted project."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vamp.activities.sandbox.commands import sandboxed_argv
from vamp.activities.sandbox.environment import open_environment
from vamp.activities.sandbox.layout import digest
from vamp.activities.steps.session import Session
from vamp.activities.tools.lsp.source import Unavailable
from vamp.activities.tools.lsp.watch import only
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


def sandbox_is_off(session: Session) -> bool:
    return (session.options.sandbox or session.config.sandbox.backend) == "none"


def identity(session: Session, language: Language, root: Path) -> object:
    """Sessions share a server only if they would confine it alike."""
    return language.name, root, session.options.cwd, tuple(session.options.add_dirs), sandbox_is_off(session)


async def trusted(session: Session) -> bool:
    return await asyncio.to_thread(is_trusted, session.home, session.project)


def installed(session: Session, language: Language) -> list[str]:
    if not (command := find_server(language, session.env.get("PATH"))):
        raise Unavailable(f"no server for {language.name} is installed (the user can get one: {how_to_get(language)})")
    return command


async def plan_launch(session: Session, language: Language, root: Path) -> Launch:
    """Turning the sandbox off for commands is not enough: a server starts with no question asked."""
    plain = installed(session, language)
    command, env, confined, name = plain, open_environment(session), False, Path(plain[0]).name
    if not (sandbox_is_off(session) and await trusted(session)):
        try:
            (command, env), confined = await sandboxed_argv(session, plain), True
        except VampError as error:
            if not await trusted(session):
                raise Unavailable(
                    f"{name} can run the project's code, and has no sandbox here ({str(error).rstrip('.')}). "
                    "The user can allow it with `vamp trust`"
                ) from None
    # What a confined server writes, a command can write too, so no unconfined one may read it.
    caches = Path(env["XDG_CACHE_HOME"]) if confined else session.home.root
    state = caches / "language-servers" / digest(identity(session, language, root))

    def filled(value: Any) -> Any:
        return value.replace("$state", str(state)) if isinstance(value, str) else value

    options = language.options | (await _plain_c(session, root) if name == "clangd" else {})
    return Launch(
        language,
        root,
        name,
        command=[filled(part) for part in command],
        env=environment_for(plain[0], env) | {key: filled(value) for key, value in language.env.items()},
        options={key: filled(value) for key, value in options.items()},
        settings=language.settings | _interpreter(session, root),
        confined=confined,
    )


async def _plain_c(session: Session, root: Path) -> dict[str, Any]:
    """With no compile commands clangd reads headers as C++, and then cannot match their names with those in C files."""
    sources = await list_files(session, root, *only([".c", ".cc", ".cpp", ".cxx", ".hpp"]))
    return {"fallbackFlags": ["-xc"]} if sources and all(name.endswith(".c") for name in sources) else {}


def _interpreter(session: Session, root: Path) -> dict[str, Any]:
    """A virtual environment counts even if it was not activated. A worktree may have only its checkout's."""
    folders = [folder / name for folder in (root, session.project) for name in (".venv", "venv")]
    found = next((python for folder in folders if os.path.exists(python := folder / "bin/python")), None)
    return {"python": {"pythonPath": str(found)}} if found else {}
