"""Which addresses a command may reach. What connects does so in a network namespace of its own, with no way out."""

import shutil
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vamp.activities.base.hosts import Grant, HostRules
from vamp.activities.sandbox.network.policy import Policy, Refused
from vamp.protocol.hosts import plain_host

INTERNAL = ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10")
INTERNAL += ("0.0.0.0/32", "::1/128", "fe80::/10", "fc00::/7", "::ffff:10.0.0.0/104", "64:ff9b::a00:0/104")
internal_addresses = st.one_of(st.ip_addresses(network=ip_network(each)) for each in INTERNAL).map(str)


def outcome(policy, name, address, **more):
    try:
        policy.check_name(name, 443)
        policy.check_address(name, 443, address, **more)
    except Refused as refusal:
        return refusal.why
    return "open"


@given(internal_addresses)
def test_a_public_name_leads_to_a_private_address_only_if_that_is_approved(address):
    broad = Policy(HostRules(allow=("*", "a.test", "*.test")), Grant("public", ("a.test",)))
    assert outcome(broad, "a.test", address) == "internal"
    assert outcome(Policy(HostRules(), Grant("public", (address,))), "a.test", address) == "open"


@pytest.mark.parametrize(
    ("rules", "grant", "name", "address", "expected"),
    [
        ({}, Grant(), "a.test", "8.8.8.8", "unapproved"),
        ({}, Grant("public"), "a.test", "8.8.8.8", "open"),
        ({}, Grant("public"), "a.test", "198.18.0.7", "open"),
        ({}, Grant("public"), "db.internal", "10.0.0.5", "internal"),
        ({}, Grant(hosts=("db.internal",)), "db.internal", "10.0.0.5", "open"),
        ({}, Grant(hosts=("db.internal",)), "db.internal", "169.254.169.254", "internal"),
        ({}, Grant(hosts=("a.test:80",)), "a.test", "8.8.8.8", "unapproved"),
        ({}, Grant("all"), "a.test", "10.0.0.5", "open"),
        ({"allow": ("*.a.test",)}, Grant(), "evil-a.test", "8.8.8.8", "unapproved"),
        ({"deny": ("a.test",)}, Grant("all", ("a.test",)), "a.test", "8.8.8.8", "denied"),
        ({"deny": ("8.8.*",)}, Grant("public"), "a.test", "8.8.8.8", "denied"),
        ({"ask": ("*.test",)}, Grant("public", ("*",)), "a.test", "8.8.8.8", "unapproved"),
        ({"ask": ("*.test",)}, Grant(hosts=("a.test",)), "a.test", "8.8.8.8", "open"),
    ],
)
def test_the_policy(rules, grant, name, address, expected):
    assert outcome(Policy(HostRules(**rules), grant), name, address) == expected


def test_the_users_own_registry_opens_with_a_yes_wherever_it_is():
    known = frozenset({("npm.corp.test", 443)})
    found = [
        outcome(Policy(HostRules(), each, known), "npm.corp.test", "10.0.0.5") for each in (Grant(), Grant("public"))
    ]
    assert found == ["unapproved", "open"]


@given(st.text("ab1*.:[]/ \n", max_size=12))
def test_a_host_is_refused_or_has_one_plain_spelling(text):
    with suppress(ValueError):
        plain = plain_host(text)
        assert plain and not {*"/ \n"} & {*plain}
        try:
            assert plain_host(plain) == plain
        except ValueError as error:
            pytest.fail(str(error))


INSIDE = """
import socket, sys
from pathlib import Path
from vamp.activities.base.hosts import Grant, HostRules
from vamp.activities.sandbox.network.dialing import dial, route_to
from vamp.activities.sandbox.network.policy import Policy, Refused
from vamp.activities.sandbox.network.surroundings import Surroundings
from vamp.settings.home import Home

with socket.create_server(("0.0.0.0", 8080)):
    for case in sys.argv[2:]:
        name, *hosts = case.split()
        policy = Policy(HostRules(), Grant("public", tuple(hosts)))
        try:
            route = route_to("https", name, 8080, policy, Surroundings({}, [], []), Home(Path(sys.argv[1])))
            with dial(route, None) as connection:
                print(connection.getpeername()[0])
        except Refused as refusal:
            print(refusal.hosts[-1])
"""
# The machine's own address is on the interface. The other hosts' are only routed to it.
NETWORK = """
ip link set lo up && ip address add 198.51.100.1/32 dev lo && mount --bind "$0" /etc/hosts || exit 77
for range in 203.0.113.0/24 10.0.0.0/8 169.254.0.0/16; do ip route add local $range dev lo src 198.51.100.1; done
exec "$@"
"""
HOSTS = "203.0.113.9 web.test\n10.0.0.5 lan.test\n169.254.7.7 link.test\n127.0.0.1 loop.test\n198.51.100.1 me.test\n"
CASES = {
    "web.test": "203.0.113.9",
    "lan.test": "10.0.0.5:8080",
    "lan.test 10.0.0.5:8080": "10.0.0.5",
    "link.test 10.0.0.5": "169.254.7.7:8080",
    "loop.test loop.test": "localhost:8080",
    "me.test": "198.51.100.1:8080",
    "2130706433 2130706433": "localhost:8080",
    "both.test": "10.0.0.5:8080",
}


def test_the_address_that_is_dialled_is_the_one_judged(tmp_path):
    path = "/usr/sbin:/usr/bin:/sbin:/bin"
    if not shutil.which("ip", path=path) or subprocess.run(["unshare", "-rnm", "true"]).returncode:
        pytest.skip("needs iproute2 and user namespaces")
    Path(hosts := tmp_path / "hosts").write_text(f"{HOSTS}10.0.0.5 both.test\n203.0.113.9 both.test\n")
    inside = ["unshare", "-rnm", "sh", "-c", NETWORK, hosts, sys.executable, "-c", INSIDE, tmp_path, *CASES]
    done = subprocess.run(inside, env={"PATH": path}, capture_output=True, text=True)
    assert done.stdout.split() == [*CASES.values()], done.stderr
