"""Finds and installs language servers."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from vamp.protocol.errors import UsageError, VampError
from vamp.settings.home import cache_dir, private_dir
from vamp.settings.programs.install import ensure_program, find_program
from vamp.settings.programs.languages import LANGUAGES, Language

_ALIASES = {"c++": "c", "c#": "csharp", "golang": "go"}


def language_named(name: str) -> Language:
    """By its name, a dialect's or an extension."""
    wanted = _ALIASES.get(name.lower(), name.lower())
    for language in LANGUAGES:
        if wanted in (language.name, *language.files.values()) or f".{wanted.lstrip('.')}" in language.files:
            return language
    raise UsageError(f"vamp knows no server for {name!r}. It knows: {', '.join(each.name for each in LANGUAGES)}.")


def find_server(language: Language, path: str | None) -> list[str] | None:
    """Its command line. The user's own server, on `path`, comes before one that vamp installed."""
    for program, *arguments in map(str.split, language.commands):
        if found := find_program(program, path) or shutil.which(program, path=_npm_prefix(language) / _NPM_BIN):
            return [str(found), *arguments]
    return None


def environment_for(program: str, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, with the runtime or toolchain that was installed with the program. The user's PATH comes first."""
    path, prefix = env.get("PATH", os.defpath), Path(program).parent.parent
    npm = find_program("npm", path)
    added = {"PATH": os.pathsep.join([path, os.path.dirname(program), *([str(npm.parent)] if npm else [])])}
    if prefix.is_relative_to(cache_dir()) and (prefix / "lib/jvm").is_dir():
        added |= {"CONDA_PREFIX": str(prefix), "JAVA_HOME": str(prefix / "lib/jvm")}
    return {**env, **added}


def how_to_get(language: Language) -> str:
    return language.source or f"vamp lsp install {language.name}"


async def install_server(language: Language, env: Mapping[str, str], *, progress: bool = False) -> list[str]:
    path = env.get("PATH", os.defpath)
    if language.source:
        raise UsageError(f"vamp cannot install the server for {language.name}. To get it: {language.source}.")
    if not find_server(language, path):
        if language.conda:
            await ensure_program(language.commands[-1].split()[0], *language.conda, path=path, progress=progress)
        else:
            npm = await ensure_program("npm", "nodejs>=26", path=path, progress=progress)
            await _install_from_npm(language, env, npm)
    if not (command := find_server(language, path)):
        raise VampError(f"The packages for {language.name} hold no server. Put one on PATH.")
    return command


_NPM_BIN = "node_modules/.bin"


def _npm_prefix(language: Language) -> Path:
    return cache_dir() / "programs" / "npm-packages" / language.npm[0] if language.npm else Path(os.devnull)


async def _install_from_npm(language: Language, env: Mapping[str, str], npm: Path) -> None:
    """Into a folder of another name first, so that an interrupted install is never taken for a whole one."""
    import asyncio
    import tempfile

    from filelock import AsyncFileLock

    prefix = _npm_prefix(language)
    async with AsyncFileLock(private_dir(prefix.parent) / ".lock"):
        if prefix.exists():
            return
        with tempfile.TemporaryDirectory(dir=prefix.parent) as staging:
            process = await asyncio.create_subprocess_exec(
                *(
                    str(npm),
                    "install",
                    "--prefix",
                    staging,
                    "--ignore-scripts",
                    "--no-audit",
                    "--no-fund",
                    *language.npm,
                ),
                cwd=staging,
                env=environment_for(str(npm), env),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
            )
            complaint = (await process.communicate())[1].decode(errors="replace").strip()
            if process.returncode:
                raise VampError(f"npm could not install {' '.join(language.npm)}:\n{complaint[:1000]}")
            os.rename(staging, prefix)
