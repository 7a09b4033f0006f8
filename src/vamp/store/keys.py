"""The keys that seal what Temporal stores: one a line, in hex, newest first."""

import secrets
from pathlib import Path

from vamp.protocol.errors import UsageError
from vamp.store.home import Home, write_private

KEY_BYTES = 32


def key_file(home: Home) -> Path:
    return home.root / "payload.key"


def payload_keys(home: Home) -> list[bytes]:
    file = key_file(home)
    if not file.exists():
        write_private(file, secrets.token_hex(KEY_BYTES).encode() + b"\n", sync=True)
    try:
        keys = [bytes.fromhex(word) for word in file.read_text("utf-8-sig").split()]
    except ValueError:
        keys = []
    if not keys or any(len(key) != KEY_BYTES for key in keys):
        raise UsageError(f"{file} must hold keys of {KEY_BYTES * 2} hex digits, one a line. Restore it, or delete it.")
    return keys
