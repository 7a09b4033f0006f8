"""What the commands need for sessions on a cluster's other hosts."""

from typing import TYPE_CHECKING, Any

from vamp.cli.output import tell
from vamp.protocol.errors import VampError
from vamp.records.sessions import list_sessions
from vamp.settings.home import Home
from vamp.settings.service.cluster import on_cluster

if TYPE_CHECKING:
    from vamp.cli.service import Service
    from vamp.protocol.listings import Summary


def all_sessions(home: Home) -> list[Summary]:
    """Newest first. Off a cluster, it reads only files."""
    if not on_cluster(home):
        return list_sessions(home)
    from vamp.cli.service import Service

    try:
        elsewhere = Service(home).call("cluster")
    except VampError as error:
        raise VampError(f"{error} `vamp sessions --local` lists this home's own.", error.status) from None
    if closed := [host["name"] for host in elsewhere["hosts"] if host["status"] == "other key"]:
        tell(f"Left out, for want of the same payload key: {', '.join(closed)}. See `vamp key --help`.")
    return sorted([*list_sessions(home), *elsewhere["sessions"]], key=lambda row: row["updated"], reverse=True)


def call_aloud(service: Service, op: str, **fields: Any) -> Any:
    """As `Service.call`, but says so when the session's host is away."""
    for line in service.stream(op, **fields):
        if line["kind"] == "notice":
            tell(line["text"])
    return line["value"]
