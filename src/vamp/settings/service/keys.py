"""The keys that seal what Temporal stores: one a line, in hex, newest first."""

import json
import secrets
from collections.abc import Iterable
from pathlib import Path

from vamp.protocol.errors import UsageError
from vamp.settings.home import Home, write_private

KEY_BYTES = 32


def key_file(home: Home) -> Path:
    return home.root / "payload.key"


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def payload_keys(home: Home) -> list[bytes]:
    if not (file := key_file(home)).exists():
        save_keys(home, [new_key()])
    return parse_keys(file.read_bytes(), str(file), "Restore it, or delete it.")


def parse_keys(content: bytes, source: str, advice: str) -> list[bytes]:
    try:
        keys = [bytes.fromhex(word) for word in content.decode(json.detect_encoding(content)).split()]
    except ValueError:
        keys = []
    if not keys or any(len(key) != KEY_BYTES for key in keys):
        raise UsageError(f"{source} must hold keys of {KEY_BYTES * 2} hex digits, one a line. {advice}")
    return keys


def format_keys(keys: Iterable[bytes]) -> bytes:
    return "".join(f"{key.hex()}\n" for key in dict.fromkeys(keys)).encode()


def save_keys(home: Home, keys: Iterable[bytes]) -> None:
    write_private(key_file(home), format_keys(keys), sync=True)
