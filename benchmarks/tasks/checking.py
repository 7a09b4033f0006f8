"""Runs a task's check. It imports what the model wrote, so it runs in the sandbox, with no network."""

import os
import shlex
import shutil

from tests.support.hosts import new_host
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.sandbox.commands import Command
from vamp.activities.steps.session import Session
from vamp.client import new_id
from vamp.protocol.errors import UsageError
from vamp.protocol.tree import Tree
from vamp.settings.home import Home

SECONDS = 120
END = "The check reached its end."
# The workspace comes last on the path, so that it cannot replace a module of the standard library.
RUNNER = f"import sys; sys.path.append('.'); exec(compile(sys.stdin.read(), 'check.py', 'exec')); print({END!r})"


async def run_check(check: str, tree: Tree) -> str:
    """Why it failed, or nothing. An exit on the way is a failure, whatever its status."""
    home = Home()
    session = Session(new_host(home), SessionLog(home, new_id(), tree), tree.state, dict(os.environ))
    try:
        if (await session.sandbox.choice()).name == "none":
            raise UsageError("Checks run the model's code, so they need a sandbox. See `vamp doctor`.")
        command = Command(shlex.join(["python3", "-I", "-c", RUNNER]), timeout=SECONDS, stdin=check)
        result = await session.sandbox.run(session.operation(new_id()), command)
    finally:
        await session.host.sandboxes.discard(session.site)
        await session.host.close()
        shutil.rmtree(session.site.data, ignore_errors=True)
    if result.succeeded:
        return "" if END in result.output else "The check exited before its end."
    return result.output.strip().rpartition("\n")[2] or f"The check failed ({result.ending})."
