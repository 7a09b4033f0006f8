import os
import stat
import subprocess
from contextlib import asynccontextmanager

from tests.activities.workspace.support import IDENTITY
from vamp.client import new_id

TEN = "".join(f"line {number}\n" for number in range(10))


@asynccontextmanager
async def turn(session, id="t", *, commands=True):
    await session.turns.before_change(id, commands=commands)
    yield
    await session.turns.end(id)


def undo(session, *ids, spared=()):
    return session.turns.move(session.operation(new_id()), back=ids or ["t"], spared=spared)


def redo(session, *ids):
    return session.turns.move(session.operation(new_id()), forth=ids or ["t"])


def shell(folder, script, *, check=True):
    env = os.environ | IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    done = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=env, input="", capture_output=True, text=True, errors="replace"
    )
    assert not (check and done.returncode), done.stderr
    return done.stdout


def state(folder, *, git=False):
    """Each path's mode and bytes."""
    found = {}
    for path in [folder, *folder.rglob("*")]:
        if git or ".git" not in path.relative_to(folder).parts:
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(folder))] = oct(mode), content
    return found


def refs(folder):
    lines = shell(folder, "git for-each-ref --format='%(refname) %(objectname)'").splitlines()
    return dict(map(str.split, lines))


def git_state(folder):
    """HEAD, the stashes, the index, and a merge under way."""
    return shell(folder, "cat .git/HEAD; git stash list; git ls-files --stage; cat .git/MERGE_HEAD; true")
