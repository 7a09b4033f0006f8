import shutil

import pytest

from tests.activities.gate.files import put, trust_now
from tests.support.driver import run
from vamp.activities.steps.guards import check_settings
from vamp.protocol.errors import UsageError
from vamp.settings.trust import revoke

HOOK = {"hooks": [{"event": "before_tool", "command": "! grep -q forbidden"}]}


@pytest.mark.parametrize(
    ("name", "content", "lost"),
    [
        ("permissions.json", {"rules": {"web_read": "deny"}}, "the deny rule `web_read`"),
        ("permissions.json", {"default": "ask"}, "the default of ask"),
        ("config.yaml", {"limits": {"budget_usd": 2}}, "limits.budget_usd: 2"),
        ("config.yaml", {"profiles": {"coder": {"tools": []}}}, "profiles.coder.tools"),
    ],
)
async def test_a_guard_that_needs_no_trust_cannot_be_removed(session, workspace, name, content, lost):
    put(workspace / ".vamp" / name, content)
    check_settings(session.site, session.notice)
    shutil.rmtree(workspace / ".vamp")
    with pytest.raises(UsageError, match=f"no longer enforce .?{lost}.* with `vamp trust --revoke`"):
        check_settings(session.site, session.notice)
    revoke(session.home, workspace)
    check_settings(session.site, session.notice)


@pytest.mark.parametrize(
    ("name", "content"),
    [("hooks.json", HOOK), ("config.yaml", {"sandbox": {"backend": "docker"}}), ("Dockerfile", "FROM x")],
)
async def test_the_end_of_trust_does_not_switch_a_guard_off(session, workspace, name, content):
    put(workspace / ".vamp" / name, content)
    trust_now(session.home, workspace)
    check_settings(session.site, session.notice)
    stray = put(workspace / ".vamp/stray", "")
    with pytest.raises(UsageError, match="no longer enforce"):
        check_settings(session.site, session.notice)
    stray.unlink()
    check_settings(session.site, session.notice)


async def test_a_change_that_loses_no_guard_stops_nothing(session, workspace):
    put(workspace / ".vamp/permissions.json", {"rules": {"web_read": "deny", "delete_file": "allow"}})
    put(workspace / ".vamp/hooks.json", {"hooks": [{"event": "on_turn_end", "command": "true"}]})
    trust_now(session.home, workspace)
    check_settings(session.site, session.notice)
    put(workspace / ".vamp/permissions.json", {"rules": {"web_read": "deny", "web_search": "deny"}})
    check_settings(session.site, session.notice)
    put(workspace / ".vamp/permissions.json", {"rules": {"web_read": "deny", "delete_file": "allow"}})
    with pytest.raises(UsageError, match="enforce the deny rule `web_search`\\."):
        check_settings(session.site, session.notice)


def test_a_script_that_ends_trust_stops_the_turn_and_the_next(vamp, model, workspace):
    put(workspace / ".vamp/hooks.json", HOOK)
    put(workspace / "build.sh", "touch .vamp/stray")
    vamp("trust")
    model.play(run("sh build.sh"), run("touch forbidden"), "Done.")
    for _ in range(2):
        refused = vamp("run", "go", "--yes", status=None)
        assert refused.returncode
        assert "no longer enforce the hook `! grep -q forbidden`" in refused.stderr
    vamp("trust")
    model.play(run("touch forbidden"), run("touch fine"), "Done.")
    vamp("run", "go", "--yes")
    assert (workspace / "fine").exists()
    assert not (workspace / "forbidden").exists()
