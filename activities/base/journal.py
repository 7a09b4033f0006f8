"""What makes an effect happen once: an entry on disk before it starts, and its result after."""

import json
import os
from pathlib import Path
from typing import Any

from vamp.settings.home import private_dir, write_private


class Operation:
    """One effect's journal entry. Every retry of the effect gets the same one."""

    def __init__(self, folder: Path, id: str) -> None:
        self.id = id
        self._folder = folder

    def recall(self, key: str) -> Any:
        """What an earlier try noted under `key`, or None."""
        try:
            return json.loads(self._file(key).read_bytes())
        except FileNotFoundError, ValueError:  # an unsynced note may be empty after a power cut
            return None

    def note(self, key: str, value: Any, *, sync: bool = True) -> None:
        """A note made before an effect must be synced. One made after it needn't be: its loss means "unknown"."""
        if sync:
            write_private(self._file(key), json.dumps(value).encode(), sync=True)
        else:
            _overwrite(self._file(key), json.dumps(value).encode())

    def part(self, name: str) -> Operation:
        """The entry of an effect that goes with this one, such as a hook."""
        return Operation(self._folder, f"{self.id}-{name}")

    def _file(self, key: str) -> Path:
        return self._folder / f"{self.id}.{key}"


def _overwrite(file: Path, content: bytes) -> None:
    """In place, and padded, since some file systems flush on a rename or a truncation. A torn note reads as none."""
    private_dir(file.parent)
    with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as opened:
        opened.write(content.ljust(os.fstat(opened.fileno()).st_size))
