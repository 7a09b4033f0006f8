"""What the gate, the hooks and the settings files add to a step. Target: under 2%."""

import asyncio
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.sandboxes import steps_in
from tests.support.hosts import new_host
from vamp.activities.base.intent import Intent
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.calls import verdict_on
from vamp.activities.steps.guards import check_settings
from vamp.activities.steps.hooks import run_hooks
from vamp.activities.steps.host import Host
from vamp.activities.steps.session import Session
from vamp.activities.tools.builtin import execute_command, read_file, write_file
from vamp.activities.tools.tool import Tool
from vamp.client import new_id
from vamp.protocol.events import Draft, SessionStart
from vamp.protocol.options import Options
from vamp.settings import trust
from vamp.settings.home import Home

TARGET, ROUNDS = 0.02, 500
# Each round's line differs, so none is served from the classifier's cache.
CALLS = {
    "a command": (execute_command.TOOL, "pytest -q tests/test_{}.py"),
    "a pipeline": (execute_command.TOOL, "cd web && npm test -- --shard={} 2>&1 | tail -20"),
    "a file read": (read_file.TOOL, "{}.py"),
    "a file write": (write_file.TOOL, "{}.py"),
}
RULES = {f"execute_command(make task{n}*)": "allow" for n in range(20)} | {"execute_command(git push*)": "deny"}
SETTINGS = {
    "config.yaml": {"limits": {"max_steps": 100}},
    "permissions.json": {"rules": RULES},
    "hooks.json": {"hooks": [{"event": "before_tool", "tool": "git_commit", "command": "true"}]},
}


async def measure(host: Host, log: SessionLog, tool: Tool, subject: str) -> float:
    """Median seconds for all that `steps/tools.py` asks of them in a call that no hook matches."""
    seconds = []
    for number in range(ROUNDS):
        session = Session(host, log, log.tree.state, dict(os.environ))
        operation = session.operation("benchmark")
        text = subject.format(number)
        paths = [session.site.workspace / text]
        intent = {"command": Intent(command=text), "read": Intent(reads=paths), "write": Intent(writes=paths)}[
            tool.effect
        ]
        assert session.config  # every step loads it, with or without the gate
        began = time.perf_counter()
        check_settings(session.site, session.notice)
        verdict = await verdict_on(session, tool, intent)
        await run_hooks(session, operation, "before_tool", {}, tool.name)
        if intent.writes:
            await run_hooks(session, operation, "on_write", {}, tool.name)
        await run_hooks(session, operation, "after_tool", {}, tool.name)
        seconds.append(time.perf_counter() - began)
        assert verdict.decision == "allow", verdict
    return statistics.median(seconds)


async def main(root: Path, step: float) -> None:
    home, workspace = Home(root / "home"), root / "project"
    (workspace / ".vamp").mkdir(parents=True)
    log, host = SessionLog(home, new_id()), new_host(home)
    start = SessionStart(model="main", options=Options(cwd=str(workspace), sandbox="none"))
    await log.append(1, Draft.of(new_id(), start))
    for project, settings in (("no settings", {}), ("21 rules and a hook, trusted", SETTINGS)):
        for name, content in settings.items():
            (workspace / ".vamp" / name).write_text(json.dumps(content))
        trust.trust(home, workspace, trust.contents(home, workspace))
        await asyncio.sleep(0.05)  # a file that has only just changed is read anew each time
        for name, (tool, subject) in CALLS.items():
            seconds = await measure(host, log, tool, subject)
            print(
                f"{project:29} {name:12} {seconds * 1e6:4.0f} µs = {seconds / step:.2%} of a step "
                f"(target: under {TARGET:.0%})"
            )
    await host.close()


if __name__ == "__main__":
    [(_, step)] = steps_in(["os"]).values()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder).resolve(), step))
