from types import SimpleNamespace

import pytest

from tests.worker.cluster.support import Machine, Proxy, temporal_server
from vamp.scripted import ScriptedModel
from vamp.worker.dev_server import free_ports


@pytest.fixture(scope="package")
def port(tmp_path_factory):
    with temporal_server(tmp_path_factory.mktemp("cluster")) as port:
        yield port


@pytest.fixture(scope="package")
def team(port, tmp_path_factory):
    """Two hosts that offer a folder each, and a laptop. `west` is behind a proxy. A test leaves all three running."""
    folder, link, metrics = tmp_path_factory.mktemp("team"), Proxy(port), f"127.0.0.1:{free_ports(1)[0]}"
    with ScriptedModel() as model:
        east = Machine(folder / "east", model, port, service={"metrics": metrics, "log_format": "json"}).offer()
        west, laptop = Machine(folder / "west", model, link.port).offer(), Machine(folder / "laptop", model, port)
        laptop.env |= {"SCRIPTED_KEY": "sk-of-the-laptop", "ONLY_ON_THE_LAPTOP": "private"}
        try:
            laptop("service", "start")
            east.wait_until_ready()
            west.wait_until_ready()
            yield SimpleNamespace(east=east, west=west, laptop=laptop, model=model, link=link, metrics=metrics)
        finally:
            for machine in (east, west, laptop):
                machine.shut_down()
            link.close()
