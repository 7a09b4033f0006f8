"""Asks before a session starts in the home folder. The service refuses one that nobody has allowed."""

import sys
from pathlib import Path

from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags
from vamp.settings.home import holds_home


def with_consent(flags: Flags, folder: str) -> Flags:
    if flags.get("allow_home") or not holds_home(folder, Path.home()):
        return flags
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        question = "Here the model can read and change all your files, but for keys and browser data. Start anyway?"
        print(question, "y(es) / N(o): ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return flags | {"allow_home": True}
    raise UsageError("This folder holds all your files. Start vamp in a project's folder, or pass --allow-home.")
