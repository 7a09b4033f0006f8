"""The ports of vamp itself, which no command may reach: whoever reaches them could approve its own calls."""

from contextlib import suppress

from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles


def own_ports(home: Home) -> set[int]:
    """Those that the service's record names, and all that its processes listen on."""
    import psutil

    record = ServiceFiles(home).read()
    named = [str(record.get("address")).rpartition(":")[2], *(str(record[key]) for key in record if "port" in key)]
    ports = {int(each) for each in named if each.isdigit()}
    for pid in filter(None, record.get("pids", {}).values()):
        with suppress(psutil.Error):
            connections = psutil.Process(pid).net_connections("tcp")
            ports |= {each.laddr.port for each in connections if each.status == psutil.CONN_LISTEN}
    return ports


def temporal_address(home: Home) -> str:
    """It may be another machine's."""
    return str(ServiceFiles(home).read().get("address") or "")
