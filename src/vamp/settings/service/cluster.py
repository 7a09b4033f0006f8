"""A home's place on a cluster. Listings ask whether it has one, so this imports little."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from vamp.protocol.errors import UsageError
from vamp.settings.home import Home, write_private

if TYPE_CHECKING:
    from vamp.protocol.cluster import Identity


def on_cluster(home: Home) -> bool:
    try:
        if b"temporal" not in home.config.read_bytes().replace(b"\0", b""):  # UTF-16 pads each letter
            return False
    except OSError:
        return False
    from vamp.settings.config import load_config

    return bool(load_config(home).temporal.address)


def cluster_folder(home: Home) -> Path:
    return home.root / "cluster"


def host_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,62}", name := text.strip().lower()):
        raise UsageError(f"{text!r} cannot be a host's name. Use up to 63 letters, digits, dots and dashes.")
    return name


def identity(home: Home) -> Identity:
    """A home that was never given a name makes one up, once."""
    import secrets
    import socket

    from vamp.protocol.cluster import Identity
    from vamp.settings.userfiles import read_json

    if not (file := cluster_folder(home) / "host.json").exists():
        id, machine = secrets.token_hex(8), re.sub(r"[^a-z0-9]", "", socket.gethostname().lower().partition(".")[0])
        save_identity(home, Identity(id=id, name=f"{machine[:20] or 'host'}-{id[:6]}"))
    return read_json(file, Identity)


def save_identity(home: Home, host: Identity) -> None:
    write_private(cluster_folder(home) / "host.json", host.model_dump_json().encode(), sync=True)
