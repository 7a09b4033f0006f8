"""Programs that vamp needs: from PATH, else installed once from conda-forge."""

import os
import shutil
from pathlib import Path

from vamp.protocol.errors import VampError
from vamp.settings.home import cache_dir, private_dir


def own_folders() -> list[Path]:
    """PATH without the folders of projects, where a sandboxed command could have put a program."""
    folders = (Path(os.path.realpath(each)) for each in os.get_exec_path() if os.path.isabs(each))
    return [
        each for each in folders if not ("node_modules" in each.parts or os.path.exists(each.parent / "pyvenv.cfg"))
    ]


def find_program(name: str, path: str | None = None) -> Path | None:
    found = shutil.which(name, path=os.pathsep.join(map(str, own_folders())) if path is None else path)
    installed = _prefix(name) / "bin" / name
    return Path(found) if found else installed if _finished(name).exists() and installed.exists() else None


async def ensure_program(name: str, *packages: str, path: str | None = None, progress: bool = False) -> Path:
    """Each program has a prefix of its own, so that no two sets of packages have to agree."""
    if found := find_program(name, path):
        return found
    from filelock import AsyncFileLock

    async with AsyncFileLock(private_dir(_prefix(name).parent) / f"{name}.lock"):
        if not find_program(name, path):
            try:
                await _install(_prefix(name), packages, progress)
            except Exception as error:
                cause = str(error).strip().partition("\n")[0]
                raise VampError(
                    f"Could not install `{name}` from conda-forge: {cause}. Check the network, or put it on PATH."
                ) from error
            _finished(name).touch()
    return _prefix(name) / "bin" / name


async def _install(prefix: Path, packages: tuple[str, ...], progress: bool) -> None:
    import asyncio

    from rattler import Gateway, VirtualPackage, install, solve

    await asyncio.to_thread(shutil.rmtree, prefix, ignore_errors=True)
    downloads = cache_dir() / "downloads"
    records = await solve(
        ["conda-forge"],
        packages,
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=progress)


def _prefix(name: str) -> Path:
    return cache_dir() / "programs" / name


def _finished(name: str) -> Path:
    return _prefix(name) / ".finished"
