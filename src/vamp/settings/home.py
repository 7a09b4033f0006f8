"""Where things are. On every client's path to its first request, so it imports little."""

import os
from pathlib import Path


class Home:
    """VAMP_HOME: the user's settings and all state."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or Path(os.environ.get("VAMP_HOME") or "~/.vamp")).expanduser().resolve()
        self.config = self.root / "config.yaml"
        self.sessions = self.root / "sessions"
        self.index = self.root / "index"
        self.run = self.root / "run"
        self.logs = self.root / "logs"

    def create(self) -> None:
        private_dir(self.root).chmod(0o700)

    def session_file(self, session: str) -> Path:
        return self.sessions / f"{session}.jsonl"

    def session_data(self, session: str) -> Path:
        """All else that belongs to one session, and is deleted with it: journal, blobs, command output."""
        return self.root / "data" / session


def cache_dir() -> Path:
    """Downloads, which all homes share. No sandboxed command can write here."""
    from platformdirs import user_cache_path

    return user_cache_path("vamp")


def data_dir() -> Path:
    """What commands work in, and so cannot be in the home: worktrees."""
    from platformdirs import user_data_path

    return user_data_path("vamp")


def holds_home(folder: str, user_home: Path) -> bool:
    """Whether a session there would have all the user's files in its workspace."""
    return user_home.resolve().is_relative_to(os.path.realpath(folder))


def private_dir(path: Path) -> Path:
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, content: bytes, *, sync: bool = False) -> None:
    """Replaces a file atomically, with mode 0600. With `sync`, it outlasts a power cut."""
    import tempfile

    descriptor, temporary = tempfile.mkstemp(dir=private_dir(path.parent), prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
    if sync:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
