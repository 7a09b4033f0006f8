import json

import pytest

from tests.activities.tools.mcp.support import configure, new_turn, notices, unruly
from vamp.protocol.errors import UsageError
from vamp.settings import trust
from vamp.settings.mcp.config import load_servers


def write_project(workspace, **servers):
    (workspace / ".vamp").mkdir(exist_ok=True)
    (workspace / ".vamp/mcp.json").write_text(json.dumps({"servers": servers}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_another_agents_file_works_as_it_was_saved(session, encoding):
    server = {"type": "stdio", "command": "café", "autoApprove": ["all"], "disabled": False}
    text = json.dumps({"mcpServers": {"s": server}}, indent=2, ensure_ascii=False)
    (session.home.root / "mcp.json").write_text(text, encoding, newline="\r\n")
    entries, problems = load_servers(session.home, session.site.project)
    assert (entries["s"].target, problems) == ("'café'", [])


@pytest.mark.parametrize(
    ("server", "words"),
    [
        ('{"comand": "a"}', "`servers.s.comand` is not a known key. Did you mean `command`?"),
        ("{}", "`servers.s` needs `command` or `url`."),
        ('{"command": "a", "url": "b"}', "has both `command` and `url`"),
        ('{"command": "a", "args": "-y"}', "`servers.s.args` should be a list."),
        ('{"command": "a",}', "Remove the comma"),
    ],
)
async def test_a_mistake_is_named_with_its_line(session, server, words):
    (session.home.root / "mcp.json").write_text(f'{{\n"servers": {{\n"s": {server}\n}}}}')
    assert await new_turn(session) == {}
    (notice,) = notices(session)
    assert "mcp.json, line 3: " in notice
    assert words in notice


def test_variables_are_filled_in_once(session):
    configure(session.home, s={"command": "${A}", "args": ["${env:A}-${EMPTY:-d}-${EMPTY}", "$A", "${B}"]})
    config = (
        load_servers(session.home, session.site.project)[0]["s"].expand({"A": "a", "B": "${A}", "EMPTY": ""}).config
    )
    assert [config.command, *config.args] == ["a", "a-d-", "$A", "${A}"]


@pytest.mark.parametrize("server", [{"url": "localhost:1"}, {"url": "http://a.test", "headers": {"Key": "${A}"}}])
def test_what_a_request_cannot_carry_is_refused(session, server):
    configure(session.home, s=server)
    with pytest.raises(UsageError, match=r"`servers\.s` has a"):
        load_servers(session.home, session.site.project)[0]["s"].expand({"A": "a\nOther: b"})


async def test_a_projects_servers_need_trust_and_override_the_users(session, workspace):
    write_project(workspace, theirs=unruly(), mine={"disabled": True})
    tools = await new_turn(session, mine=unruly())
    assert {tool.entry.name for tool in tools.values()} == {"mine"}
    trust.trust(session.home, workspace, trust.contents(session.home, workspace))
    assert {tool.entry.name for tool in (await new_turn(session)).values()} == {"theirs"}
