"""How a client and the service find each other: the files in VAMP_HOME/run."""

import fcntl
import json
import os
import re
from collections.abc import Generator, Mapping
from contextlib import chdir, contextmanager, suppress
from typing import Any

import vamp
from vamp.protocol.errors import Exit, VampError
from vamp.settings.home import Home, write_private

LONGEST_SOCKET_PATH = 100
_SETTINGS = ("PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "DOCKER_HOST", "PYTHONDONTWRITEBYTECODE")
_SETTING_PREFIXES = ("LC_", "XDG_", "SSL_CERT_", "HF_HUB_", "HF_HOME")
_SETTING_SUFFIXES = ("_CA_BUNDLE", "_PROXY")


class ServiceFiles:
    def __init__(self, home: Home) -> None:
        self.folder = home.run
        self.socket = home.run / "socket"
        self.lock = home.run / "supervisor.lock"  # held for as long as the supervisor lives
        self.record = home.run / "service.json"
        self.error = home.run / "error"  # why the service gave up
        self.database = home.root / "temporal" / "history.db"
        self.log = home.logs / "service.log"

    def supervised(self) -> bool:
        try:
            with open(self.lock) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def read(self) -> dict[str, Any]:
        """`release`, `address`, `namespace`, `ui_port` and `pids`, as the last supervisor wrote them."""
        try:
            return dict(json.loads(self.record.read_bytes()))
        except OSError, ValueError:
            return {}

    def give_up(self, error: VampError) -> None:
        with suppress(OSError):  # a full disk must not keep the service from stopping
            write_private(self.error, json.dumps([error.status, str(error)]).encode())

    def raise_if_given_up(self) -> None:
        """A service that failed for good, or was stopped on purpose, is not started again by those who followed it."""
        with suppress(FileNotFoundError):
            status, message = json.loads(self.error.read_bytes())
            raise VampError(message, Exit(status))

    @contextmanager
    def socket_address(self) -> Generator[str]:
        """A socket's address is short, and a home may be deep."""
        if len(os.fsencode(self.socket)) <= LONGEST_SOCKET_PATH:
            yield str(self.socket)
        else:
            with chdir(self.folder):
                yield self.socket.name


def release() -> list[int]:
    """Orders installs: by version, then by when they were made."""
    return [*map(int, re.findall(r"\d+", vamp.__version__)[:3]), os.stat(vamp.__file__).st_mtime_ns]


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """The environment that the service's own processes get."""
    return {
        name: value
        for name, value in env.items()
        if name in _SETTINGS or name.startswith(_SETTING_PREFIXES) or name.upper().endswith(_SETTING_SUFFIXES)
    }
