"""Large values, stored by content beside their session. Events and history hold the hash."""

import hashlib

from vamp.settings.home import Home, write_private


class Blobs:
    def __init__(self, home: Home, session: str) -> None:
        self.folder = home.session_data(session) / "blobs"

    def put(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        if not (self.folder / digest).exists():
            write_private(self.folder / digest, content, sync=True)
        return digest

    def get(self, digest: str) -> bytes:
        if not digest.isalnum():
            raise FileNotFoundError(digest)
        return (self.folder / digest).read_bytes()
