"""A model that streams at a real pace: one reply with three searches of a large tree, and then a long edit."""

import os
import shutil
from pathlib import Path

from benchmarks.peers import Agent
from benchmarks.real_task import MODULES, commit, definition, git

COPIES = 20
EDITED = "notes.py"
LONG_EDIT = "\n".join(f"# Line {number} of a long explanation." for number in range(24))


def large_tree(library: Path, to: Path) -> Path:
    for number in range(COPIES):
        shutil.copytree(library, to / f"copy{number}", copy_function=os.link, ignore=shutil.ignore_patterns(".git"))
    (to / EDITED).write_text("notes = []\n")
    return commit(to)


def wait_after_reply(agent: Agent, folder: Path) -> float:
    """Milliseconds from the reply's last byte to the next request."""
    names = [f"{module}.py" for module in MODULES[:3]]
    searches = [agent.tools.search(definition(folder / "copy0" / name)) for name in names]
    edit = agent.tools.edit(EDITED, "notes = []", f"{LONG_EDIT}\nnotes = []")
    run = agent.task(folder, [[*searches, edit]], paced=True)
    run.check(agent, [f"copy{COPIES - 1}/{name}:" for name in names])
    assert LONG_EDIT in (folder / EDITED).read_text(), f"{agent.name} did not make its edit"
    git(folder, "checkout", EDITED)
    return run.steps[0]
