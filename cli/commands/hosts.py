from typing import Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json
from vamp.cli.render.text import line
from vamp.protocol import requests as r
from vamp.protocol.errors import UsageError
from vamp.settings.service.cluster import on_cluster


def hosts(
    forget: Annotated[str | None, typer.Option(metavar="NAME", help="Free the name of a host that is gone.")] = None,
    json: Json = False,
) -> None:
    """List the cluster's hosts, and the folders that each offers."""
    service = connect()
    if not on_cluster(service.home):
        raise UsageError(f"There is no cluster. Set `temporal.address` in {service.home.config}.")
    if forget is not None:
        service.call(r.ForgetHost(name=forget))
        return say(f"Forgot {forget}. If it comes back, it takes its name again, unless another has.")
    rows = service.call(r.ListOthers())["hosts"]
    if json:
        return say_json(rows)
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        say(f"{line(row['name']):{width}}  {row['status']:9}  {line(', '.join(row['folders']))}".rstrip())
    return None
