"""How to reach a model: its address and its key, which go to LiteLLM call by call."""

import asyncio
import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from vamp.activities.models.choice import ChosenModel, check_key
from vamp.activities.models.inputs import Env
from vamp.protocol.errors import UsageError
from vamp.settings.models.providers import key_variable, provider_settings, signs_in_itself

NO_KEY = "none"  # for a server that takes any: OpenAI's client insists on one
KEY_COMMAND_SECONDS = 60
KEY_LIFE_SECONDS = 300


class Keys:
    """What each `api_key_command` printed. A password manager is too slow to ask at every step."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder  # where the commands run: a sandboxed command can put anything in a workspace
        self._keys: dict[tuple[str, frozenset[tuple[str, str]]], tuple[str, float]] = {}

    async def get(self, command: str, env: Env) -> str:
        asked = command, frozenset(env.items())
        key, expiry = self._keys.get(asked, ("", 0))
        if time.monotonic() >= expiry:
            key = await _run_key_command(command, self._folder, env)
            self._keys = {each: held for each, held in self._keys.items() if held[1] > time.monotonic()}
            self._keys[asked] = key, time.monotonic() + KEY_LIFE_SECONDS
        return key

    def forget(self, command: str | None, env: Env) -> None:
        self._keys.pop((command or "", frozenset(env.items())), None)


async def access(model: ChosenModel, env: Env, keys: Keys) -> dict[str, Any]:
    """The arguments that every LiteLLM call to this model takes. They hold secrets."""
    check_key(model, env)
    config, source = model.config, key_variable(model.name, model.config, env)
    key = env.get(source, "").strip()
    if config.api_key_command and not (key and config.api_key_env):
        key, source = await keys.get(config.api_key_command, env), "api_key_command"
    if not re.fullmatch(r"[ -~]*", key):
        raise UsageError(f"The key from {source} has a line break or a character that is not ASCII. Copy it again.")
    arguments: dict[str, Any] = {"model": model.name, **provider_settings(model.provider, env)}
    if config.api_base:
        arguments["api_base"] = config.api_base
    if key or not signs_in_itself(model.provider):
        arguments["api_key"] = key or NO_KEY
    return arguments | config.params | {"num_retries": 0, "max_retries": 0}


async def _run_key_command(command: str, folder: Path, env: Env) -> str:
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
        raise UsageError(f"api_key_command printed no key within {KEY_COMMAND_SECONDS} s.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode or not printed.strip():
        what = f"exited with status {process.returncode}" if process.returncode else "printed nothing"
        raise UsageError(f"api_key_command {what}. Run it in a shell to see why.")
    return printed.decode("utf-8-sig", "replace").strip().splitlines()[0].strip()
