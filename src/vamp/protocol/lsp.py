"""What clients ask of the service, about language servers."""

from dataclasses import field
from typing import TypedDict

from vamp.protocol.requests import Inquiry


class ServerCheck(TypedDict):
    language: str
    ok: bool
    detail: str


class CheckServers(Inquiry[list[ServerCheck]]):
    """Starts servers as a session would."""

    op = "check_servers"
    languages: list[str] = field(default_factory=list)  # none: those of the files in the folder
