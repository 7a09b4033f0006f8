"""For a test that has yet to move to `vamp.client.login_unit`."""

from typing import Any

from vamp.client import login_unit


def install_unit(service: Any, platform: str, env: dict[str, str]) -> str:
    return login_unit.install_unit(service.home, platform, env)
