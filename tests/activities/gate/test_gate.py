import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.gate.files import put, trust_now
from tests.support.calls import record
from vamp.activities.base.intent import Intent
from vamp.activities.gate.permissions import Rule, save_allowed
from vamp.activities.sandbox.commands import Choice, Sandbox
from vamp.activities.steps.calls import verdict_on
from vamp.activities.steps.guards import check_settings
from vamp.activities.tools.tool import Tool
from vamp.protocol.errors import UsageError
from vamp.protocol.events import ModeSwitch
from vamp.settings.trust import project_records


def tool(name, effect):
    return type(name, (Tool,), {"name": name, "effect": effect, "run": None})()


def run(line, **more):
    return lambda _: (tool("execute_command", "command"), Intent(command=line, **more))


def read(path, name="read_file"):
    return lambda root: (tool(name, "read"), Intent(reads=[root / path]))


def write(path, name="write_file", **more):
    return lambda root: (tool(name, "write"), Intent(writes=[root / path], **more))


def other(name, **more):
    return lambda _: (tool(name, "other"), Intent(**more))


async def verdict(session, call):
    return await verdict_on(session, *call(session.site.workspace))


async def decisions(session, *calls):
    return " ".join([(await verdict(session, call)).decision for call in calls])


def permit(session, rules, **more):
    put(session.home.root / "permissions.json", {"rules": rules} | more)


@pytest.fixture(autouse=True)
def sandbox(monkeypatch):
    """The gate only asks which sandbox there is, so these tests need none."""

    def choose(choice):
        async def chosen(_):
            return choice

        monkeypatch.setattr(Sandbox, "choice", chosen)

    choose(Choice("os", "", confined=True))
    return choose


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        # default, --ask, --yes, --unattended
        (read("a.py"), "allow allow allow allow"),
        (other("write_update_todos"), "allow allow allow allow"),
        (write("a.py"), "allow ask allow allow"),
        (run("pytest -q"), "allow ask allow allow"),
        (read(".env"), "ask ask allow deny"),
        (write(".vamp/permissions.json"), "ask ask allow deny"),
        (run("echo {} > .vamp/permissions.json"), "ask ask allow deny"),
        (write(".vamp/skills/a/SKILL.md"), "allow ask allow allow"),
        (write("a.py", "delete_file", risk="it deletes"), "ask ask allow deny"),
        (run("rm -rf x"), "ask ask allow deny"),
        (run("echo 'open"), "ask ask allow deny"),
        (run("pytest", network=True), "ask ask allow deny"),
        (other("db__query", risk="an MCP tool"), "ask ask allow deny"),
        (run("ls", unsandboxed=True), "ask ask ask deny"),
        (other("submit_plan", risk="a plan", insists=True), "ask ask ask deny"),
    ],
)
async def test_policies(session, call, expected):
    found = []
    for session.options.policy in ("default", "ask", "yes", "unattended"):
        found.append(await decisions(session, call))
    assert " ".join(found) == expected


async def test_the_reason_names_the_part(session):
    found = await verdict(session, run("make && rm -rf out; cat .env"))
    assert found.why == "`rm -rf out` deletes files; .env may hold credentials"
    assert found.rules == ["execute_command(rm -rf out)", "execute_command(cat .env)"]


@pytest.mark.parametrize("policy", ["default", "ask"])
@pytest.mark.parametrize(
    "line",
    [
        *("true && rm -rf x", "true; rm -rf x", "true | rm -rf x", "true $(rm -rf x)", "true\nrm -rf x"),
        *("true; bash -c 'rm -rf x'", "true | xargs rm -rf", "true; env rm -rf x", "true `rm -rf x", "true < .env"),
    ],
)
async def test_an_allowed_part_allows_no_other(session, policy, line):
    session.options.policy = policy
    permit(session, {f"execute_command({name}*)": "allow" for name in ("true", "bash", "xargs", "env")})
    assert await decisions(session, run("true"), run(line)) == "allow ask"


@pytest.mark.parametrize(
    "line",
    ["git push", "ls && git push -f", "/usr/bin/git 'push'", "git -C . push", "A=1 git  push", "sh -c 'env git push'"],
)
async def test_a_deny_rule_holds_under_yes_however_it_is_spelled(session, line):
    session.options.policy = "yes"
    permit(session, {"execute_command(git push *)": "deny", "execute_command": "allow"})
    assert await decisions(session, run(line), run("echo git push"), run("$git push")) == "deny allow ask"


async def test_a_denied_commit_is_denied_in_the_shell_too(session):
    session.options.policy = "yes"
    permit(session, {"git_commit": "deny"})
    assert await decisions(session, run("git add . && git commit -m x"), run("git add .")) == "deny allow"


async def test_deny_beats_ask_beats_allow(session):
    permit(session, {"db__*": "allow", "mcp__db__drop*": "Ask", "db__drop_all": "deny"})
    calls = [other(name, risk="an MCP tool") for name in ("db__query", "db__drop", "db__drop_all")]
    assert await decisions(session, *calls) == "allow ask deny"
    assert (await verdict(session, calls[1])).rules == []


async def test_a_rule_about_a_path_holds_for_every_tool(session):
    secret = put(session.site.workspace / "private/a.txt", "x")
    permit(session, {"read_file(private/*)": "deny", "write_file(**/*.lock)": "deny"})
    denied = [read("private/a.txt", "read_many_files"), run("cat ./private/a.txt"), run("echo > uv.lock")]
    denied.append(write("web/yarn.lock", "apply_search_replace"))
    assert await decisions(session, *denied, read("uv.lock"), run("cat uv.lock")) == "deny deny deny deny allow allow"
    assert session.workspace.is_private(secret)
    assert not session.workspace.is_private(session.site.workspace / "a.txt")


@pytest.mark.parametrize(
    "pattern",
    [
        *("./customers/*", "customers/", "customers", "customers/**", "customers/**/*", "/customers/*", "'customers'"),
        *("~/{name}/customers/*", "$HOME/{name}/customers", "/{root}/customers/", "../{name}/customers", "link/*"),
        *("src/../customers//*", "**/customers", "cust*/"),
    ],
)
async def test_a_denied_folder_is_denied_however_the_rule_spells_it(session, monkeypatch, pattern):
    root = session.site.workspace
    monkeypatch.setenv("HOME", str(root.parent))
    secret, _ = put(root / "customers/eu/a.csv", "x"), put(root / "old-customers.md", "x")
    (root / "link").symlink_to("customers")
    permit(session, {f"read_file({pattern.format(name=root.name, root=root)})": "deny"})
    calls = read("customers/eu/a.csv"), run("cat c*/*/*.csv"), run("cd customers && cat eu/a.csv")
    assert await decisions(session, *calls, read("old-customers.md"), run("cat *.md")) == "deny deny deny allow allow"
    assert session.workspace.is_private(secret)


@pytest.mark.parametrize(
    ("rule", "denied", "spared"),
    [
        ("execute_command(make deploy:*)", run("make deploy"), run("make test")),
        ("execute_command(make deploy:*)", run("make deploy ENV=live"), run("make deployment-notes")),
        ("execute_command(npm run db:*)", run("npm run db:drop"), run("npm run dev")),
        ("execute_command('make  deploy')", run("make deploy"), run("make")),
        ("web_read(domain:A.test)", other("web_read", subject="a.test"), other("web_read", subject="b.test")),
        ("mcp__db", other("db__query"), other("dbx__query")),
        ("db__query(DROP*)", other("db__query"), other("db__list")),
    ],
)
async def test_a_deny_rule_in_another_agents_spelling_denies(session, rule, denied, spared):
    permit(session, {rule: "deny"})
    assert await decisions(session, denied, spared) == "deny allow"


async def test_only_a_rule_that_names_credentials_opens_them(session):
    permit(session, {"read_file": "allow", "execute_command(cat *)": "allow", "read_file(*.env.test)": "allow"})
    assert await decisions(session, read(".env"), run("cat .env"), read("a/.env.test")) == "ask ask allow"


async def test_the_network_and_leaving_the_sandbox_need_rules_of_their_own(session):
    permit(session, {"execute_command(npm *)": "allow", "unsandboxed(git push *)": "allow", "*": "allow"})
    assert await decisions(session, run("npm install", network=True), run("npm test", network=True)) == "allow ask"
    outside = ["git push", "npm test", "git push; ls", "git push > ~/.profile", "GIT_SSH=./x git push", "./git push"]
    assert await decisions(session, *(run(line, unsandboxed=True) for line in outside)) == "allow ask ask ask ask ask"


@pytest.mark.parametrize(
    ("default", "expected"),
    [
        ("allow", "allow allow allow allow allow"),
        ("ask", "allow ask allow ask ask"),
        ("deny", "deny deny allow deny deny"),
    ],
)
async def test_the_default_covers_what_no_rule_names(session, default, expected):
    permit(session, {"execute_command(make*)": "allow"}, default=default)
    assert await decisions(session, read("a"), write("a"), run("make"), run("make; ls"), run("rm a")) == expected


async def test_a_project_narrows_without_trust_and_widens_with_it(session):
    rules = {"execute_command(rm *)": "allow", "git_commit": "deny", "execute_command(make*)": "ask"}
    put(session.site.workspace / ".vamp/permissions.json", {"default": "allow", "rules": rules})
    calls = run("rm a"), run("curl x"), other("git_commit"), run("make")
    assert await decisions(session, *calls) == "ask ask deny ask"
    trust_now(session.home, session.site.workspace)
    assert await decisions(session, *calls) == "allow allow deny ask"


@pytest.mark.parametrize("policy", ["default", "ask"])
@pytest.mark.parametrize(
    ("call", "neighbour"),
    [
        (run("cd web && rm -rf 'a b' *.o > log"), run("rm -rf 'a b' src x.o")),
        (run("timeout 9 npm install"), run("npm install evil", network=True)),
        (run("git push", unsandboxed=True), run("git push --force", unsandboxed=True)),
        (read("a[1]/.env"), read("a1/.env")),
        (write("a", "delete_file", risk="it deletes"), write("b", "delete_file", risk="it deletes")),
        (other("web_read", subject="a.test", risk="new"), other("web_read", subject="b.test", risk="new")),
        (other("db__query", risk="an MCP tool"), other("db__drop", risk="an MCP tool")),
    ],
)
async def test_always_saves_a_narrow_rule_outside_the_repository(session, policy, call, neighbour):
    session.options.policy = policy
    rules = (await verdict(session, call)).rules
    save_allowed(session.home, session.site.project, rules)
    saved = (project_records(session.home, session.site.workspace) / "permissions.json").read_text()
    save_allowed(session.home, session.site.project, rules)
    assert (project_records(session.home, session.site.workspace) / "permissions.json").read_text() == saved
    assert await decisions(session, call, neighbour) == "allow ask"
    assert not list(session.site.workspace.iterdir())
    session.options.project = str(session.site.workspace.parent)
    assert await decisions(session, call) == "ask"


async def test_always_for_an_edit_covers_that_file_but_not_its_deletion(session):
    session.options.policy = "ask"
    save_allowed(session.home, session.site.project, (await verdict(session, write("a", "apply_search_replace"))).rules)
    assert await decisions(session, write("a"), write("b"), write("a", "delete_file", risk="x")) == "allow ask ask"


@pytest.mark.parametrize(
    "call", [run("rm -rf $DIR"), run("ls | xargs rm"), run("$x"), other("a", risk="b", insists=True)]
)
async def test_always_is_not_offered_for_what_may_mean_something_else_next_time(session, call):
    found = await verdict(session, call)
    assert (found.decision, found.rules) == ("ask", [])


@given(st.text("ab*?[]!- ", min_size=1), st.text("ab*?[]!- ", min_size=1))
def test_a_saved_rule_matches_its_subject_alone(subject, another):
    rule = Rule.allowing("a", subject)
    assert rule.matches(subject)
    assert rule.matches(another) == (another == subject)


async def test_plan_mode_holds_under_yes(session, sandbox):
    session.options.policy = "yes"
    permit(session, {"*": "allow", "unsandboxed": "allow"})
    await record(session, ModeSwitch(mode="plan"))
    calls = write("a"), other("git_commit", changes=True), run("ls", unsandboxed=True), run("python -c 1"), read("a")
    assert await decisions(session, *calls) == "deny deny deny allow allow"
    sandbox(Choice("none", "", confined=False, requested=True))
    assert await decisions(session, run("python -c 1")) == "ask"


async def test_with_no_sandbox_each_command_asks_unless_that_was_chosen(session, sandbox):
    sandbox(Choice("none", "", confined=False, requested=True))
    assert await decisions(session, run("ls"), run("rm a")) == "allow ask"
    sandbox(Choice("none", "no user namespaces", confined=False))
    session.options.policy = "yes"
    found = await verdict(session, run("ls"))
    assert (found.decision, found.why) == ("ask", "it would run with no sandbox: no user namespaces")


async def test_a_configured_network_needs_no_asking(session):
    put(session.home.config, {"sandbox": {"network_enabled": True}})
    calls = run("curl x", network=True), run("pip install x"), run("git push")
    assert await decisions(session, *calls) == "allow ask ask"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"rules": {\n"a" "deny"}}', "line 2: not valid JSON"),
        ('{"rules": {\n"a": "dney"}}', "line 2: .* Did you mean `deny`"),
        ('{"rules": {"a": "deny",\n"a": "allow"}}', "line 2: `a` appears twice"),
        ('{"rules": {\n"execute_command(rm": "deny"}}', r"line 2: .* `tool` or `tool\(pattern\)`"),
        ('{"rules": {\n"Load_skil": "deny"}}', "line 2: .* Did you mean `load_skill`"),
        ('{"rules": {\n"read_file(*.{pem,key})": "deny"}}', "line 2: .* one rule for each"),
        ('{"rules": {\n"web_read(https://a.test/*)": "deny"}}', "line 2: .* the host alone"),
        ('{"rules": {\n"execute_command(^rm .*)": "ask"}}', "line 2: .* not a pattern"),
        ('{"rules": {\n"read_file( )": "deny"}}', "line 2: .* empty"),
        ('{"rules": {\n"WebFetch": "deny"}}', "line 2: .* Did you mean `web_read`"),
        ('{\n"rule": {}}', "line 2: .* Did you mean `rules`"),
    ],
)
async def test_a_broken_rules_file_never_means_allow(session, text, message):
    session.options.policy = "yes"
    put(session.site.workspace / ".vamp/permissions.json", text)
    with pytest.raises(UsageError, match=message):
        check_settings(session.site, session.notice)
    with pytest.raises(UsageError, match=message):
        await verdict(session, read("a"))


async def test_plan_mode_denies_a_write_by_any_kind_of_tool(session):
    await record(session, ModeSwitch(mode="plan"))
    assert await decisions(session, other("a", writes=[session.site.workspace / "a"])) == "deny"


async def test_a_search_leaves_out_a_file_that_a_rule_asks_about(session):
    permit(session, {"read_file(notes)": "ask"})
    assert session.workspace.is_private(put(session.site.workspace / "notes/a", "x"))


async def test_leaving_the_sandbox_can_be_denied(session):
    permit(session, {"unsandboxed(gh *)": "deny"})
    assert await decisions(session, run("gh pr list", unsandboxed=True), run("gh pr list")) == "deny ask"


async def test_a_broad_rule_opens_neither_settings_nor_credentials_nor_an_unclear_line(session):
    put(session.site.workspace / ".env", "A=1")
    permit(session, {"write_file(*)": "allow", "unsandboxed(git *)": "allow"})
    assert await decisions(session, write(".vamp/hooks.json"), write(".env"), write("a/.env")) == "ask ask allow"
    session.options.policy = "yes"
    assert await decisions(session, run("git log; $x", unsandboxed=True)) == "ask"


async def test_the_strictest_default_counts(session):
    permit(session, {}, default="allow")
    put(session.site.workspace / ".vamp/permissions.json", {"default": "deny"})
    assert await decisions(session, read("a")) == "deny"


async def test_a_rules_file_that_leads_nowhere_never_means_allow(session):
    (session.home.root / "permissions.json").symlink_to("gone")
    with pytest.raises(UsageError, match=r"permissions\.json"):
        await verdict(session, read("a"))


async def test_a_guard_holds_for_a_tool_that_stands_in_for_another(session):
    permit(session, {"delete_file(data)": "deny"})
    calls = [other("patch", stands_for=[("delete_file", session.site.workspace / name)]) for name in ("data/a", "b")]
    assert await decisions(session, *calls) == "deny allow"
