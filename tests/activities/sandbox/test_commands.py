"""What holds for a command on every back end."""

import shutil

import pytest

from tests.activities.sandbox.support import (
    ANY,
    GIT,
    UNTIL_GO,
    begin,
    host,
    output,
    processes,
    run,
    unique_sleep,
    until,
)
from tests.support.calls import use
from vamp.activities.base.results import MOST_OUTPUT
from vamp.activities.sandbox import commands, running
from vamp.activities.sandbox.paths import host_path
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.protocol.errors import VampError

pytestmark = [ANY, pytest.mark.usefixtures("backend")]


async def test_a_command_is_an_ordinary_fresh_bash(session, workspace):
    result = await run(session, "echo one; echo two >&2; echo three >/dev/stderr; echo four >/dev/stdout; exit 3")
    assert (result.output, result.exit_code, result.ending) == ("one\ntwo\nthree\nfour\n", 3, "exited")

    await output(session, "mkdir 'a b'; cd 'a b'; export LEFT=over")
    assert await output(session, 'echo "$LEFT$#"') == "0"
    assert host_path(session.site, await output(session, "pwd")) == workspace
    assert host_path(session.site, await output(session, "pwd", cwd="a b")) == workspace / "a b"
    assert await output(session, "cat <<'E'\n$x `y` é \\n\nE") == "$x `y` é \\n"
    assert await output(session, "cat", stdin="given") == "given"
    assert await output(session, f"x={'a' * 300_000}; echo ${{#x}}") == "300000"
    assert await output(session, r"printf 'a\0b\377'") == "a\ufffdb\ufffd"
    assert (await run(session, "if then")).exit_code == 2
    assert (await run(session, "kill -INT $$; echo ignored")).output == ""
    assert await output(session, "yes | head -n 1") == "y"


async def test_nothing_waits_for_a_person(session, workspace):
    session.env |= {"EDITOR": "vi", "GIT_EDITOR": "vi", "PAGER": "less"}
    host(workspace, f"git init -q && {GIT} commit -q --allow-empty -m first && touch f && git add f")
    commit = await run(session, f"{GIT} commit")
    assert (commit.ending, commit.exit_code) == ("exited", 1)
    assert "empty commit message" in commit.output
    assert "first" in await output(session, "git log")
    assert await output(session, "cat") == ""
    assert (await run(session, "read x </dev/tty")).exit_code == 1


async def test_a_timeout_kills_the_whole_tree(session):
    sleep = unique_sleep()
    escapes = f"({sleep} &); (set -m; {sleep} &); (set -m; env -i {sleep} & wait) & trap '' TERM"
    result = await use(session, EXECUTE, command=f"echo so far; {escapes}; {sleep}", timeout=1)
    assert result.failed and result.content.startswith("so far\n[Timed out")
    assert not processes(sleep)


async def test_a_command_may_clean_up_but_not_pass_for_a_success(session, workspace, monkeypatch):
    monkeypatch.setattr(commands, "GRACE_SECONDS", 60)
    script = "trap 'rm lock; exit 0' TERM; touch lock; echo; sleep 600 & wait"
    task = await begin(session, script)
    await session.host.sandboxes.stop(session.site)
    assert ((await task).ending, (await task).exit_code) == ("stopped", None)
    assert not (workspace / "lock").exists()


async def test_a_flood_that_times_out_leaves_no_writer(session, workspace):
    flood = f"yes {unique_sleep().replace(' ', '')}"
    result = await run(session, f"touch f; (({flood} | head -c 50000000 >f; {flood}) &); tail -f f", timeout=1)
    assert (result.ending, result.truncated) == ("timeout", True)
    assert not processes(flood)


async def test_a_deleted_folder_is_a_clear_error(session, workspace):
    await output(session, "mkdir gone")
    await output(session, "rmdir ../gone", cwd="gone")
    result = await run(session, "touch here", cwd="gone")
    assert result.exit_code == 1 and result.output.startswith("No such folder")

    shutil.rmtree(workspace)
    with pytest.raises(VampError, match="no longer exists"):
        await run(session, "true")
    workspace.mkdir()
    await output(session, "touch again")
    assert [path.name for path in workspace.iterdir()] == ["again"]


async def test_huge_output_keeps_its_start_and_end(session):
    size = 100_000_000
    result = await use(session, EXECUTE, command=f"echo first; yes {'x' * 99} | head -c {size}; echo last")
    shown, note = result.content.rsplit("\n", 1)
    assert result.truncated and len(result.content) < MOST_OUTPUT
    start, gap, end = shown.partition(next(line for line in shown.splitlines() if "left out" in line) + "\n")
    assert start.startswith("first\n") and end.endswith("\nlast")
    assert len(start) + int(gap[1:].split()[0].replace(",", "")) + len(end) + 1 == size + len("first\nlast\n")
    assert sum(file.stat().st_size for file in session.site.data.rglob("*")) < 25_000_000

    file = note.split(" is in ")[1].partition(": ")[0]
    assert await output(session, f"grep -c -e first -e last {file}", writable=False) == "2"


async def test_output_arrives_while_the_command_runs(session, workspace):
    pieces = []

    def hear(text):
        pieces.append(text)
        (workspace / "go").touch()

    result = await run(session, rf"printf 'early \303'; {UNTIL_GO}; printf '\251 late'", on_output=hear)
    assert pieces[0] == "early " and "".join(pieces) == result.output == "early é late"


async def test_a_stop_ends_commands_and_what_they_left(session):
    sleep = unique_sleep()
    assert await output(session, f"{sleep} & echo left") == "left"
    tasks = [
        await begin(session, f"echo so far; (set -m; {sleep} &); {sleep}", writable=each) for each in (True, False)
    ]
    await session.host.sandboxes.stop(session.site)
    assert not processes(sleep)
    assert [((await task).ending, (await task).output) for task in tasks] == [("stopped", "so far\n")] * 2
    assert await output(session, "echo again") == "again"


async def test_a_command_that_kills_its_watchers_ends_alone(session, monkeypatch):
    monkeypatch.setattr(running, "CHECK_SECONDS", 0.2)
    sleep = unique_sleep()
    watcher = "$(ps -o ppid= -p $PPID)"
    assert (await run(session, f"kill -KILL {watcher}; {sleep}")).ending == "unknown"
    await until(lambda: not processes(sleep))
    assert (await run(session, "kill -KILL 0")).exit_code == 137
    assert await output(session, "echo well") == "well"


async def test_no_provider_key_reaches_a_command(session):
    session.home.config.write_text("models: {main: {model: openai/x, api_key_env: GATEWAY}}")
    vars(session).pop("config", None)
    keys = {"GATEWAY": "gateway-0123456789abcdef", "OPENAI_API_KEY": "sk-0123456789abcdefgh"}
    session.env |= keys | {"HEADERS": f"Bearer {keys['GATEWAY']}"}
    seen = await output(session, "env")
    stored = b"".join(file.read_bytes() for file in session.site.data.rglob("*") if file.is_file()).decode()
    assert "PATH=" in seen and not any(key in seen + stored for key in keys.values())
