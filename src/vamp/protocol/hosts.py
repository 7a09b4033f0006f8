"""How a host is written, in settings, rules and calls."""

import re
from ipaddress import ip_address

LOOPBACK = "localhost"


def split_host(text: str) -> tuple[str, int | None]:
    """Raises ValueError for anything but a name, an address or a pattern of them, with or without a port."""
    found = re.fullmatch(r"(?a)(?:\[([\da-f:.]+)\]|([\w*][\w*.-]{0,252}))(?::(\d{1,5}|\*))?|([\da-f:.]+)", text.lower())
    if not found or (found[3] not in (None, "*") and not 0 < int(found[3]) < 65536):
        raise ValueError(f"{text!r} is not a host, such as example.com or localhost:5432.")
    name = (found[2] or str(ip_address(found[1] or found[4]))).rstrip(".")
    loopback = name in ("127.0.0.1", "::1") or name.endswith(f".{LOOPBACK}")
    return LOOPBACK if loopback else name, None if found[3] in (None, "*") else int(found[3])


def join_host(name: str, port: int | None) -> str:
    return name if port is None else f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def plain_host(text: str) -> str:
    return join_host(*split_host(text))
