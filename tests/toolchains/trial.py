"""Takes one toolchain through a session under default settings: tests, a new dependency, a commit."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.driver import data_of, run
from tests.support.waiting import wait_for
from tests.toolchains.registry import registry
from vamp.scripted import call

IGNORED = ".venv node_modules target __pycache__"
IDENTITY = "[user]\nname = Test\nemail = test@example.com\n"


def missing(case):
    return [each for each in case.needs if not (shutil.which(each) or os.path.isdir(each))]


@contextmanager
def new_home():
    """Outside /tmp, which the sandbox replaces whole."""
    home = Path(tempfile.mkdtemp(dir=Path.home(), prefix=".vamp-test-")).resolve()
    try:
        yield home
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)  # Go's modules are read-only
        shutil.rmtree(home)


def try_case(vamp, case):
    """Returns how often each step asked. Fails if a step does, or if anything of the user's changes."""
    vamp("service", "start")
    shell, folder = vamp.env, vamp.cwd
    with new_home() as home, registry() as url:
        own = {name: value.replace("~", str(home)) for name, value in case.env.items()}
        path = os.pathsep.join(filter(None, (own.get("PATH"), shell["PATH"])))
        kept = {name: value for name, value in shell.items() if not name.startswith("XDG_")}
        vamp.env, vamp.cwd = kept | own | {"HOME": str(home), "PATH": path}, home / "code/app"
        vamp.env |= {name: os.environ[name] for name in {"NODE_EXTRA_CA_CERTS"} & {*os.environ}}
        try:
            return _session(vamp, case, home, url)
        finally:
            vamp.env, vamp.cwd = shell, folder


def _session(vamp, case, home, url):
    def as_user(script):
        env = vamp.env | {"REGISTRY": url}
        done = subprocess.run(["bash", "-ec", script], cwd=vamp.cwd, env=env, capture_output=True, text=True)
        assert not done.returncode, f"Outside vamp: {done.stdout[-2000:]}{done.stderr[-2000:]}"
        return done.stdout

    vamp.cwd.mkdir(parents=True)
    (home / ".gitconfig").write_text(IDENTITY)
    as_user(f"git init -q; printf '%s\\n' {IGNORED} >.gitignore\n{case.setup}\n{case.test}")
    before = _stamps(home, vamp.cwd)
    steps = {"test": run(case.test)}
    if case.add:
        steps |= {"add": run(case.add, network=True), "use": run(case.use)}
    steps["commit"] = call("git_commit", message="Work")
    asked = _play(vamp, steps)
    after = _stamps(home, vamp.cwd)
    changed = before.items() ^ after.items()
    assert not changed, f"The user's files changed: {sorted(changed)[:5]}"
    assert as_user("git log -1 --format='%an %s'") == "Test Work\n"
    as_user(case.test)
    return asked


def _play(vamp, steps):
    vamp.model.play(*steps.values(), "Done.")
    session, asked, answered = vamp.detach("Go"), dict.fromkeys(steps, 0), 0

    def news():
        events = vamp.events(session)
        return events if len(data_of(events, "interrupt_request")) > answered or data_of(events, "turn_end") else None

    while not data_of(events := wait_for(news, timeout=600), "turn_end"):
        asked[list(steps)[len(data_of(events, "tool_result"))]] += 1
        answered += 1
        vamp("approve", session)
    for step, result in zip(steps, data_of(events, "tool_result"), strict=True):
        assert result["status"] == "success", f"{step}: {result['content'][-3000:]}"
    vamp("delete", session)
    return asked


def _stamps(home, project):
    """No change to a file leaves its ctime as it was."""
    stamps = {}
    for folder, folders, files in os.walk(home):
        folders[:] = [name for name in folders if Path(folder, name) != project]
        stamps |= {f"{folder}/{name}": os.lstat(f"{folder}/{name}").st_ctime_ns for name in (*folders, *files)}
    return stamps
