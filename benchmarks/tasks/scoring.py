"""Gives one task to a model, and checks its work."""

import asyncio
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.tasks.checking import run_check
from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.protocol.parts import Spent
from vamp.records.sessions import read_tree
from vamp.settings.home import Home
from vamp.settings.userfiles import read_text

VAMP = str(Path(sys.executable).with_name("vamp"))


@dataclass
class Score:
    task: str
    passed: bool
    why: str
    seconds: float
    spent: Spent
    session: str


def find_tasks(folder: Path) -> list[Path]:
    tasks = sorted(prompt.parent for prompt in folder.glob("*/prompt.md"))
    if not tasks:
        raise UsageError(f"{folder} has no task. A task is a subfolder with prompt.md, files/ and check.py.")
    for task in tasks:
        if not ((task / "files").is_dir() and (task / "check.py").is_file()):
            raise UsageError(f"{task} needs both files/ and check.py.")
    return tasks


def score(task: Path, workspace: Path, flags: list[str], patience: float) -> Score:
    """`workspace` must not exist yet. The check never enters it, so the model cannot change the check."""
    check = read_text(task / "check.py")
    shutil.copytree(task / "files", workspace, ignore=shutil.ignore_patterns("__pycache__"))
    started = time.monotonic()
    session = _vamp(workspace, "run", "--detach", "--unattended", *flags, given=read_text(task / "prompt.md")).strip()
    try:
        with suppress(subprocess.TimeoutExpired):
            _vamp(workspace, "attach", session, patience=patience, may_fail=True)
    finally:
        seconds = time.monotonic() - started
        _vamp(workspace, "stop", session)
    tree = read_tree(Home(), session)
    end = tree.state.last_end
    if end.outcome == "failed" and not tree.spent.steps:  # a score of zero would blame the model for a bad key
        raise VampError(f"The model never answered: {end.reason}")
    failure = asyncio.run(run_check(check, tree))
    ending = {"done": "", "stopped": f"Stopped after {seconds:.0f} s."}.get(end.outcome, end.reason)
    return Score(task.name, not failure, f"{ending} {failure}".strip(), seconds, tree.spent, session)


def _vamp(cwd: Path, *args: str, given: str = "", patience: float | None = None, may_fail: bool = False) -> str:
    done = subprocess.run([VAMP, *args], cwd=cwd, input=given, capture_output=True, text=True, timeout=patience)
    if done.returncode and not may_fail:
        raise VampError(done.stderr.removeprefix("vamp: ").strip(), Exit(done.returncode))
    return done.stdout
