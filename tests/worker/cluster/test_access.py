"""Reaching a cluster through TLS, and the one line that says why not."""

import socket
import ssl
from types import SimpleNamespace

import pytest
import yaml

from tests.worker.cluster.certificates import issue
from tests.worker.cluster.support import Proxy
from vamp.protocol.errors import VampError
from vamp.settings.home import Home
from vamp.settings.service.cluster import on_cluster
from vamp.worker.cluster.access import join

TLS = {"ca": "ca.pem", "cert": "client.pem", "key": "client.key", "server_name": "cluster.test"}
ENV = {"RIGHT": "the-api-key", "WRONG": "another-key"}


@pytest.fixture(scope="module")
def gateway(port, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    authority = issue(folder, "ca")
    issue(folder, "cluster.test", authority), issue(folder, "client", authority)
    issue(folder, "stranger", issue(folder, "other-ca"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.verify_mode, context.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_DEFAULT
    context.load_cert_chain(folder / "cluster.test.pem", folder / "cluster.test.key")
    context.set_alpn_protocols(["h2"])
    proxy = Proxy(port, context, ENV["RIGHT"])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield SimpleNamespace(home=Home(folder), tls=proxy.port, plain=port, closed=closed.getsockname()[1])
    proxy.close()


async def connect(gateway, to="tls", **changes):
    settings = {"address": f"127.0.0.1:{getattr(gateway, to)}", "tls": TLS, "api_key_env": "RIGHT"} | changes
    gateway.home.config.write_text(yaml.safe_dump({"temporal": settings}))
    (gateway.home.run / "joined").unlink(missing_ok=True)
    return await join(gateway.home, ENV, None)


async def test_mutual_tls_and_an_api_key(gateway):
    client = await connect(gateway)
    assert (await client.count_workflows("WorkflowType='None'")).count == 0


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"to": "closed"}, "Cannot reach the cluster .*refused"),
        ({"address": "127.0.0.1:port"}, "host:port"),
        ({"namespace": "nowhere"}, "has no namespace 'nowhere'"),
        ({"api_key_env": "WRONG"}, "refused the credentials"),
        ({"api_key_env": "UNSET"}, "UNSET is not set"),
        ({"tls": TLS | {"ca": "other-ca.pem"}}, "not signed by"),
        ({"tls": TLS | {"server_name": "another.test"}}, "for another name"),
        ({"tls": TLS | {"cert": "stranger.pem", "key": "stranger.key"}}, "client certificate"),
        ({"tls": TLS | {"cert": None, "key": None}}, "client certificate"),
        ({"tls": TLS | {"key": "stranger.key"}}, "not a certificate and its"),
        ({"tls": TLS | {"key": None}}, "go together"),
        ({"tls": TLS | {"ca": "missing.pem"}}, "Cannot read"),
        ({"tls": TLS | {"ca": "config.yaml"}}, "no certificate"),
        ({"tls": None, "api_key_env": None}, "may want TLS"),
        ({"to": "plain"}, "does not speak TLS"),
    ],
)
async def test_each_fault_gets_one_line(gateway, changes, complaint):
    with pytest.raises(VampError, match=complaint) as fault:
        await connect(gateway, **changes)
    assert "\n" not in str(fault.value)
    assert not any(key in str(fault.value) for key in ENV.values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("text", "expected"), [("temporal:\r\n  address: a:1\r\n", True), ("# temporal\r\n", False)])
def test_a_cluster_is_noticed_however_the_file_is_saved(tmp_path, encoding, text, expected):
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    assert on_cluster(Home(tmp_path)) is expected
