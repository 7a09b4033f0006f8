"""What the gate asks and grants, for commands that a sandbox holds. It is pure, so these need no session."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.activities.gate.files import put
from vamp.activities.base.hosts import Grant
from vamp.activities.base.intent import Intent
from vamp.activities.gate.confinement import Confinement
from vamp.activities.gate.gate import judge
from vamp.activities.gate.permissions import REACHED, load_permissions, save_allowed
from vamp.protocol.errors import UsageError

BOXED = Confinement(Path("/tmp/user/project"), shared=(Path("/tmp/added"),), proxied=True)


@pytest.fixture
def gate(home, tmp_path):
    def verdict(line, rules=None, where=BOXED, **intent):
        put(home.root / "permissions.json", {"rules": rules or {}})
        return judge(load_permissions(home, tmp_path, ()), Intent("execute_command", command=line, **intent), where)

    return verdict


@pytest.mark.parametrize(
    "line",
    [
        *("echo x > $TMPDIR/a.log", 'f=$(mktemp); echo x > "$f"; rm "$f"', 'cat < "$in" > "$out"', "rm /tmp/a.log"),
        *('d="$(mktemp -d)" && cp a $d && rm -rf "${d}/a"', "rm -rf $TMPDIR/build /tmp/b-*", "truncate -s 0 /tmp/a"),
        *("find /tmp/out -name '*.o' -delete", "dd if=/dev/zero of=/tmp/a count=1", "chmod -R u+w /tmp/out"),
        *("PY=python; $PY -V", 'PY=/usr/local/bin/python && "$PY" -V', 'RUN="uv run pytest"\n$RUN -q'),
        *("curl -s localhost:5173/api", 'curl "http://127.0.0.1:$PORT/a"', "U=http://localhost:80; curl $U/a"),
        *("nc -z localhost 5432", "wget -qO- http://[::1]:8000", "echo > /dev/tcp/localhost/80", "curl 0.0.0.0:3000"),
        *("git push --help", "git commit -h", "pip install --help", "uvx --help", "pkill -f vite"),
    ],
)
def test_what_the_sandbox_makes_safe_runs_with_no_network(gate, line):
    assert (gate(line).decision, gate(line).grant) == ("allow", Grant())


@pytest.mark.parametrize(
    "line",
    [
        *(
            "rm /tmp/a b",
            "rm -rf /tmp/*",
            "rm -rf /tmp/user",
            "rm /tmp/user/project/a",
            "rm -rf /tmp/add*",
            "rm -r /tmp",
        ),
        *("rm /tmp/added/a", "rm /tmp/../a", "rm /tmp/a/.*/x", "rm /tmp/$x", "rm '$TMPDIR/a'", "rm /tmpfile", "rm -f"),
        *("TMPDIR=.; rm $TMPDIR/a", "f=$(mktemp -p .); rm $f", "f=$(mktemp); f=a; rm $f", "ls | xargs rm /tmp/a"),
        *("find /tmp/a . -delete", "find -L /tmp/a -delete", "dd if=/tmp/a of=b", "chmod -R --reference=a . /tmp/b"),
        *("X=rm; $X a", "X=ls; X=rm; $X a", "X=ls; r''ead X; $X a", "X=ls; for X in rm; do $X a; done", "$X a; X=ls"),
        *("false && X=ls; $X a", "X=ls & $X a", "(X=ls); $X a", "X=ls $X a", "X=ls | cat; $X a", "X=ls; . a; $X a"),
        *("X=ls; export 'X'=rm; $X a", "X=r; X+=m; $X a", "V='a echo'; A=$V rm x", "X=rm:a; IFS=:; $X", "_=ls; $_ a"),
        *("R=read; X=ls; command $R X; $X a", "X=ls; printf -v X rm; $X a", "X=ls; X[0]=rm; $X a"),
        *("git commit -m --help", "docker run alpine --help", "uvx tool --help", "shutdown -h", "sudo rm a --help"),
        *("curl localhost:80@example.com", "curl http://localhost.example.com", "curl localhost:1 https://a.test"),
    ],
)
def test_their_neighbours_ask(gate, line):
    assert gate(line).decision == "ask"


@pytest.mark.parametrize("line", ["rm /tmp/a.log", "pkill vite", "curl localhost:3000"])
def test_nothing_is_safe_without_the_sandbox(gate, line):
    assert gate(line, where=replace(BOXED, sandboxed=False, proxied=False)).decision == "ask"
    assert gate(line, unsandboxed=True).why.count(";") == 1


def test_an_unknown_subcommand_gets_one_true_reason(gate):
    assert gate("chmod $how a").why == "`chmod $how a` depends on an argument that is only known as it runs"
    assert gate("git $what", {"git_commit": "deny"}).decision == "deny"


@pytest.mark.parametrize(
    ("line", "more", "rules"),
    [
        ("make deps", {"network": True}, [REACHED]),
        ("curl https://a.test/$x", {}, [REACHED]),
        ("git pull", {}, [REACHED]),
        ("uv add httpx", {}, ["execute_command(uv add httpx)", REACHED]),
    ],
)
def test_a_yes_opens_public_hosts_and_always_saves_no_network(gate, line, more, rules):
    found = gate(line, **more)
    assert (found.decision, found.grant, found.rules) == ("ask", Grant("public"), rules)
    assert "it asks for the network" in found.why


def test_after_always_a_command_has_only_the_saved_hosts(gate, home, tmp_path):
    save_allowed(home, tmp_path, [*gate("uv add httpx").rules, "host(a.test)"])
    for found in (gate("make deps", network=True), gate("uv add httpx"), gate("curl https://a.test"), gate("git pull")):
        assert (found.decision, found.grant) == ("allow", Grant())
    for found in (gate("uv add other"), gate("curl https://b.test"), gate("make", network=True, hosts=("b.test",))):
        assert (found.decision, found.grant.scope) == ("ask", "public")


def test_a_saved_port_is_no_answer_to_a_question_about_the_network(gate):
    assert gate("make deps", {"host(localhost:5432)": "allow"}, network=True).decision == "ask"


def test_rules_for_the_network_still_grant_it_to_their_part_alone(gate, home, tmp_path):
    save_allowed(home, tmp_path, ["network(make deps)"])  # as release 0.1.0 saved it
    rules = {"execute_command(npm ci)": "allow"}
    assert gate("make deps", network=True).grant == gate("npm ci", rules).grant == Grant("public")
    assert gate("make deps", network=True).decision == gate("npm ci", rules).decision == "allow"
    assert (gate("npm ci && ./x", rules).decision, gate("npm ci && ./x", rules).grant) == ("allow", Grant())
    assert gate("make deps").grant == Grant()


@pytest.mark.parametrize(
    "host", ["localhost:5432", "10.0.0.5:80", "169.254.169.254", "db.internal", "10.*", "[fd00::1]:1"]
)
def test_a_private_host_needs_its_own_approval_even_under_yes(gate, host):
    yes = replace(BOXED, policy="yes")
    found = gate("pytest", {"host(*)": "allow", "*": "allow", "network": "allow"}, yes, hosts=(host,))
    assert (found.decision, found.rules, found.grant) == ("ask", [f"host({host})"], Grant(hosts=(host,)))
    assert gate("pytest", {found.rules[0]: "allow"}, hosts=(host,)).decision == "allow"
    assert gate("pytest", where=replace(BOXED, hosts=(host,)), hosts=(host,)).decision == "allow"
    assert gate("pytest", where=replace(BOXED, policy="unattended"), hosts=(host,)).decision == "deny"


def test_a_yes_to_named_hosts_opens_no_others_and_the_question_names_them_all(gate):
    hosts = tuple(f"{name}.test" for name in "abcde")
    found = gate("uv add x", hosts=hosts)
    assert found.grant == Grant(hosts=hosts) and all(host in found.why for host in hosts)
    assert gate("curl http://10.0.0.5:8080/a").grant == Grant(hosts=("10.0.0.5:8080",))
    assert gate("make", where=replace(BOXED, policy="yes"), network=True).grant == Grant("public")


def test_guards_on_hosts_and_on_the_network_hold_under_yes(gate):
    yes = replace(BOXED, policy="yes")
    for line, more in (
        ("curl https://x.A.test:8443/", {}),
        ("make", {"hosts": ("x.a.test",)}),
        (None, {"subject": "x.a.test"}),
    ):
        assert gate(line, {"host(*.a.test)": "deny"}, yes, **more).decision == "deny"
    assert [gate(line, {"network": "deny"}, yes).decision for line in ("uv add x", "make")] == ["deny", "allow"]
    with pytest.raises(UsageError, match="should name a host"):
        gate("ls", {"host(a.test/path)": "deny"})
