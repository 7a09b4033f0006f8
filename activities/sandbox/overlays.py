"""Finds a bubblewrap that can show a folder copy-on-write."""

import asyncio
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from vamp.activities.sandbox.layout import scratch_root
from vamp.activities.sandbox.local import BASH, SYSTEM_PATH
from vamp.protocol.errors import VampError
from vamp.settings.home import private_dir
from vamp.settings.programs.install import ensure_program

INSTALL_SECONDS = 60  # for a newer one, where the system's would do without overlays


async def best_bubblewrap(isolation: list[str]) -> tuple[str, bool]:
    """The program, and whether it makes overlays here."""
    first = await ensure_program("bwrap", "bubblewrap>=0.11", path=SYSTEM_PATH)
    fault = await asyncio.to_thread(_overlay_fault, first, isolation)
    if "Unknown option" in fault:
        with suppress(VampError, TimeoutError):
            async with asyncio.timeout(INSTALL_SECONDS):
                newer = await ensure_program("bwrap", "bubblewrap>=0.11", path="")
            if not await asyncio.to_thread(_overlay_fault, newer, isolation):
                return str(newer), True
    return str(first), not fault


def _overlay_fault(program: Path, isolation: list[str]) -> str:
    """Two overlays with one folder of changes, as two sessions in a project have. Some kernels refuse that."""
    with tempfile.TemporaryDirectory(dir=private_dir(scratch_root()), ignore_cleanup_errors=True) as top:
        lower, changes, *others = (private_dir(Path(top, name)) for name in ("lower", "changes", "a", "b", "c", "d"))
        command: list[str | Path] = [program, *isolation, "--ro-bind", "/", "/"]
        for work, place in (others[:2], others[2:]):
            command += ["--overlay-src", lower, "--overlay", changes, work, place]
        command += [BASH, "-c", ': >"$0/file"', others[1]]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30, cwd="/")
        return (done.stderr or "failed") if done.returncode else ""
