"""The door of a Docker sandbox's network: a second container on it, since only root could enter from outside."""

import os
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vamp.protocol.errors import VampError

if TYPE_CHECKING:
    from docker import APIClient

DOOR = Path(__file__).with_name("door.py")
_SYSTEM = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/nix")


def start_sidecar(client: APIClient, beside: str, folder: Path) -> socket.socket:
    """It runs vamp's own Python, so the image needs none, and leaves when the returned socket closes."""
    from docker.types import Mount

    python = os.path.realpath(sys.executable)
    shared = {*filter(os.path.exists, _SYSTEM), os.path.realpath(sys.base_prefix), python, str(DOOR)}
    mounts = [Mount(path, path, "bind", read_only=True) for path in sorted(shared)]
    mounts.append(Mount("/door", str(folder / "door"), "bind"))
    (folder / "door").unlink(missing_ok=True)
    handle = os.open(folder, os.O_RDONLY)  # a socket's address is short, and a home may be deep
    try:
        server = socket.create_server(f"/proc/self/fd/{handle}/door", family=socket.AF_UNIX)
    finally:
        os.close(handle)
    with server:
        box = client.inspect_container(beside)
        container = client.create_container(
            box["Image"],
            entrypoint=[python, "-I", "-S", str(DOOR)],
            command=["/door"],
            user="0:0",
            working_dir="/",
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            host_config=client.create_host_config(
                mounts=mounts,
                network_mode=f"container:{beside}",
                cap_drop=["ALL"],
                cap_add=["NET_RAW", "DAC_OVERRIDE"],  # to see refused connections, and to open the user's socket
                security_opt=["no-new-privileges", "label=disable"],
                userns_mode=box["HostConfig"].get("UsernsMode") or None,
                auto_remove=True,
            ),
        )
        client.start(container)
        server.settimeout(20)
        try:
            return server.accept()[0]
        except TimeoutError:
            raise VampError("vamp's Python did not run in a container.") from None
