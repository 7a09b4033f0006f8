"""A home, a repository and a service for the demo alone. None of them outlasts it."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from vamp.cli.demo import project
from vamp.client import Client, Session, launch
from vamp.protocol.errors import VampError
from vamp.scripted import ScriptedModel
from vamp.settings.service.files import without_secrets


@contextmanager
def staged_session() -> Generator[Session]:
    with TemporaryDirectory(prefix="vamp-demo-") as temporary, ScriptedModel(project.script) as model:
        root = Path(temporary).resolve()
        service = Client(root / "home")
        project.configure(service.home, model.url)
        _use_own_environment(root)
        session = service.new(project.create(root / "shop"))
        try:
            yield session
        finally:
            session.unwatch()
            if session.started:
                with suppress(VampError):
                    session.delete()  # its sandbox would outlive the service
            service.close()  # a thread that is late must not start it again
            launch.stop(service.home)


def _use_own_environment(root: Path) -> None:
    """The user's keys stay out, and `python3` is found even where only vamp's own is installed."""
    terminal = {name: os.environ[name] for name in ("TERM", "COLORTERM", "NO_COLOR") if name in os.environ}
    kept = without_secrets(os.environ) | terminal
    os.environ.clear()
    os.environ.update(kept, XDG_DATA_HOME=str(root / "data"), NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
    os.environ[project.KEY_NAME] = "no-key-is-needed"
    os.environ["PATH"] = os.pathsep.join([kept.get("PATH", os.defpath), str(Path(sys.executable).resolve().parent)])
