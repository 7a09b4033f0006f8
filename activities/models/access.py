"""How to reach a model: its address, its key and a connection, which go to LiteLLM call by call."""

import json
import os
import re
import shlex
import sys
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx

from vamp.activities.models import aws
from vamp.activities.models.choice import ChosenModel, MissingKey, check_key
from vamp.activities.models.inputs import Env, Json
from vamp.activities.models.key_commands import KeyCommands
from vamp.activities.models.library import client_on, litellm
from vamp.activities.models.network import CurrentNetwork, Line, Network
from vamp.protocol.errors import UsageError
from vamp.protocol.failures import Failure
from vamp.settings.models.providers import AWS_PROVIDERS, key_variable, provider_settings, signs_in_itself

NO_KEY = "none"  # for a server that takes any: OpenAI's client insists on one
_AWS_SECRETS = ("aws_secret_access_key", "aws_session_token")
_OWN_AWS_SIGN_IN = {"aws_access_key_id", "aws_web_identity_token"}


class Access:
    def __init__(self, folder: Path) -> None:
        self._commands, self._network = KeyCommands(folder), Network()
        self.keys: set[str] = set()  # all that it has handed out, so that they can be masked

    @cached_property
    def client(self) -> Any:
        return client_on(self._network)

    def line(self, line: Line, model: ChosenModel) -> AbstractAsyncContextManager[None]:
        if litellm().aclient_session is None:  # for the routes that go through OpenAI's SDK
            litellm().aclient_session = httpx.AsyncClient(transport=CurrentNetwork(), trust_env=False)
        line.env = line.env or os.environ  # a shell's is lost in a reboot
        line.verify = model.config.params.get("ssl_verify", True)
        return self._network.line(line)

    async def arguments(self, model: ChosenModel, env: Env) -> Json:
        """Those that every LiteLLM call to this model takes. They hold secrets."""
        check_key(model, env)
        config = model.config
        arguments: Json = {"model": model.name, **provider_settings(model.provider, env), **config.params}
        if config.api_base:
            arguments["api_base"] = config.params.get("api_base", config.api_base)
        key, source = await self._key(model, env)
        if source == "ANTHROPIC_AUTH_TOKEN" and key:
            arguments["extra_headers"] = {"authorization": f"Bearer {key}"} | arguments.get("extra_headers", {})
        elif source == "AZURE_AD_TOKEN" and key:
            arguments.setdefault("azure_ad_token", key)
        elif key or not (signs_in_itself(model.provider) or "azure_ad_token" in arguments):
            arguments.setdefault("api_key", key or NO_KEY)
        elif model.provider in AWS_PROVIDERS and not _OWN_AWS_SIGN_IN & config.params.keys():
            arguments.pop("aws_profile_name", None)
            arguments = await self._aws(model, env) | arguments
        self.keys.update(filter(None, [key, *(arguments.get(name) for name in _AWS_SECRETS)]))
        return arguments | {"num_retries": 0, "max_retries": 0}

    def with_next_step(self, found: Failure, model: ChosenModel, env: Env, arguments: Json) -> Failure:
        if found.kind != "rejected":
            return found
        config = model.config
        self._commands.forget(config.api_key_command or _aws_command(model), env)
        source = "api_key_command" if config.api_key_command else key_variable(model.name, config, env)
        if signs_in_itself(model.provider) and "api_key" not in arguments:
            step = f"Check your sign-in to {model.provider}."
        elif arguments.get("api_key") != NO_KEY:
            step = f"Check the key from {source} and its account."
        elif env:
            step = f"It got no key: export {source}."
        else:  # as after a reboot
            return Failure(kind="no_key", reason=f"{model.name} needs a key. Export {source}.")
        return Failure(kind="rejected", reason=f"{found.reason.rstrip('.')}. {step}")

    async def close(self) -> None:
        await self._network.aclose()

    async def _key(self, model: ChosenModel, env: Env) -> tuple[str, str]:
        config, source = model.config, key_variable(model.name, model.config, env)
        key = env.get(source, "").strip()
        if config.api_key_command and not (key and config.api_key_env):
            source = "api_key_command"
            key = await self._commands.output(config.api_key_command, env, source)
        if not re.fullmatch(r"[ -~]*", key):
            raise UsageError(f"The key from {source} has a line break or a character that is not ASCII. Copy it again.")
        return key, source

    async def _aws(self, model: ChosenModel, env: Env) -> Json:
        if not env:  # as after a reboot: the default profile may be another account's
            raise MissingKey(f"{model.name} needs your shell's AWS settings. Run any vamp command from it.")
        found: Json = json.loads(await self._commands.output(_aws_command(model), env, "The sign-in to AWS"))
        if "error" in found:
            self._commands.forget(_aws_command(model), env)
            raise UsageError(f"Cannot sign in to AWS for {model.name}: {found['error']}")
        if "arn:" in model.name or re.search(r"/\w\w(-\w+)+-\d/", model.name):  # the name has a region of its own
            found.pop("aws_region_name", None)
        return found


def _aws_command(model: ChosenModel) -> str:
    profile = model.config.params.get("aws_profile_name")
    return shlex.join([sys.executable, "-I", aws.__file__, *([profile] if profile else [])])
