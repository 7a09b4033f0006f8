"""The Docker engine, or one that speaks its API. Everything here blocks, so it runs in a thread."""

import os
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from vamp.protocol.errors import VampError

if TYPE_CHECKING:
    from docker import APIClient

_USUAL = "unix:///var/run/docker.sock"


def engine_address(env: Mapping[str, str]) -> str:
    """The one that the user's `docker` command talks to, or else a rootless Docker's or Podman's."""
    from docker.context import ContextAPI

    named = env.get("DOCKER_HOST") or ContextAPI.kwargs_from_context(environment=env).get("base_url", _USUAL)
    address = str(named).removeprefix("http+")
    if not address.startswith("unix://"):
        raise VampError(f"The Docker engine at {address} is not on a local socket, so it cannot share the workspace.")
    if address != _USUAL or os.access(_USUAL.removeprefix("unix://"), os.W_OK):
        return address
    runtime = env.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    others = (f"{runtime}/docker.sock", f"{runtime}/podman/podman.sock", "/run/podman/podman.sock")
    return next((f"unix://{each}" for each in others if os.access(each, os.W_OK)), address)


@contextmanager
def engine(address: str) -> Generator[APIClient]:
    from docker.errors import APIError, DockerException

    try:
        yield _client(address)
    except APIError as error:
        raise VampError(f"Docker refused: {error.explanation or error}") from error
    except (DockerException, OSError) as error:
        cause = "this user may not use it" if "Permission denied" in str(error) else "it is not running"
        raise VampError(f"Cannot reach Docker at {address}: {cause}. Mend that, or use `--sandbox os`.") from error


def engine_fault(env: Mapping[str, str]) -> str | None:
    from docker.errors import DockerException

    try:
        with engine(engine_address(env)) as client:
            client.ping()
    except (VampError, DockerException) as error:
        return str(error)
    return None


@cache
def _client(address: str) -> APIClient:
    from docker import APIClient

    return APIClient(address, version="auto", timeout=60)
