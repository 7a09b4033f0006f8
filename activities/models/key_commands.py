"""Commands that print a key."""

import asyncio
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from vamp.activities.models.inputs import Env
from vamp.protocol.errors import UsageError

KEY_COMMAND_SECONDS = 60
KEY_LIFE_SECONDS = 300


class KeyCommands:
    """Keeps what each printed. A password manager is too slow to ask at every step."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder  # where they run: a sandboxed command can put anything in a workspace
        self._keys: dict[tuple[str, frozenset[tuple[str, str]]], tuple[str, float]] = {}

    async def output(self, command: str, env: Env, name: str) -> str:
        """Its first line. Errors call it `name`."""
        asked = command, frozenset(env.items())
        key, expiry = self._keys.get(asked, ("", 0))
        if time.monotonic() >= expiry:
            key = await _run(command, self._folder, env, name)
            self._keys = {each: held for each, held in self._keys.items() if held[1] > time.monotonic()}
            self._keys[asked] = key, time.monotonic() + KEY_LIFE_SECONDS
        return key

    def forget(self, command: str, env: Env) -> None:
        self._keys.pop((command, frozenset(env.items())), None)


async def _run(command: str, folder: Path, env: Env, name: str) -> str:
    process = await asyncio.create_subprocess_shell(
        command,
        cwd=folder,
        env=env or None,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # it may quote the key
        start_new_session=True,
    )
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), KEY_COMMAND_SECONDS)
    except TimeoutError:
        raise UsageError(f"{name} printed no key within {KEY_COMMAND_SECONDS} s.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode or not printed.strip():
        what = f"exited with status {process.returncode}" if process.returncode else "printed nothing"
        raise UsageError(f"{name} {what}. Run it in a shell to see why.")
    return printed.decode("utf-8-sig", "replace").strip().splitlines()[0].strip()
