from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.arguments.flags import absolute
from vamp.cli.commands import connect
from vamp.protocol.errors import UsageError
from vamp.settings.service.cluster import host_name, identity, on_cluster, save_identity


def worker(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FOLDER]...", exists=True, file_okay=False, help="Where other machines may start sessions."
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="This host's name on the cluster. It is remembered.")
    ] = None,
) -> None:
    """Run the service in the foreground, in place of the background one. Ctrl+C ends it."""
    from vamp.client.launch import become_service

    service = connect()
    if on_cluster(service.home):
        offer = {"folders": [absolute(folder) for folder in folders or []]}
        named = {} if name is None else {"name": host_name(name)}
        save_identity(service.home, identity(service.home).model_copy(update=offer | named))
    elif folders or name is not None:
        raise UsageError(f"A name and folders are for a cluster. Set `temporal.address` in {service.home.config}.")
    become_service(service.home)
