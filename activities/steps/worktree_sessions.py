"""Readies a git worktree for a session of its own: a fork, an attempt in a race, a scheduled run."""

from collections.abc import Sequence

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.sandbox.commands import Command
from vamp.activities.steps.session import Session
from vamp.activities.workspace.checkpoints.worktrees import create_worktree, remove_worktree, start_afresh
from vamp.protocol.errors import VampError
from vamp.protocol.options import Options
from vamp.protocol.state import State

SETUP_TIMEOUT = 3600


async def ready_worktree(source: Session, id: str, *, undo: Sequence[str] = (), branch: str | None = None) -> Options:
    """The options of session `id`, which works in a copy of `source`'s files. Safe to enter again."""
    folder = await create_worktree(source.host.checkpoints, source.workspace, id, undo=list(undo), branch=branch)
    options = source.options.model_copy(update={"cwd": str(folder), "project": str(source.site.project)})
    if script := source.config.worktree.setup:
        session = Session(source.host, SessionLog(source.host.home, id), State(options=options), source.env)
        # The user wrote or trusted this command, and most such commands install something.
        command = Command(script, timeout=SETUP_TIMEOUT, network=True)
        result = await session.sandbox.run(session.operation("setup"), command)
        if result.exit_code != 0:
            await remove_worktree(folder)
            raise VampError(f"worktree.setup (`{script}`) failed: {result.output.strip()[-500:]}")
        if not session.operation("setup").recall("done"):
            await start_afresh(folder)  # what the command made is not the session's work
            session.operation("setup").note("done", True)
    return options
