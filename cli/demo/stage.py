"""A home, a repository and a service for the demo alone. None of them outlasts it."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import socket
from tempfile import TemporaryDirectory

from vamp.cli import launch
from vamp.cli.chat import Chat
from vamp.cli.demo import project
from vamp.cli.service import Service
from vamp.protocol.errors import VampError
from vamp.scripted import ScriptedModel
from vamp.settings.home import Home
from vamp.settings.service.files import without_secrets


class _OwnService(Service):
    over = False

    def connect(self) -> socket:
        if self.over:  # a thread that is late must not start it again
            raise VampError("The demo is over.")
        return super().connect()


@contextmanager
def staged_chat() -> Generator[Chat]:
    with TemporaryDirectory(prefix="vamp-demo-") as temporary, ScriptedModel(project.script) as model:
        root = Path(temporary).resolve()
        service = _OwnService(Home(root / "home"))
        project.configure(service.home, model.url)
        _use_own_environment(root)
        chat = Chat({}, service)
        chat.cwd = str(project.create(root / "shop"))
        try:
            yield chat
        finally:
            chat.unwatch()
            if chat.started:
                with suppress(VampError):
                    chat.call("delete")  # its sandbox would outlive the service
            service.over = True
            launch.stop(service)


def _use_own_environment(root: Path) -> None:
    """The user's keys stay out, and `python3` is found even where only vamp's own is installed."""
    terminal = {name: os.environ[name] for name in ("TERM", "COLORTERM", "NO_COLOR") if name in os.environ}
    kept = without_secrets(os.environ) | terminal
    os.environ.clear()
    os.environ.update(kept, XDG_DATA_HOME=str(root / "data"), NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
    os.environ[project.KEY_NAME] = "no-key-is-needed"
    os.environ["PATH"] = os.pathsep.join([kept.get("PATH", os.defpath), str(Path(sys.executable).resolve().parent)])
