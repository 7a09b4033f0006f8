"""What clients ask of the service, about language servers."""

from vamp.protocol.requests import Describe


class CheckServers(Describe):
    """Starts servers as a session would. Gives `[{language, ok, detail}]`."""

    op = "check_servers"
    languages: list[str] = []  # none: those of the files in the folder
