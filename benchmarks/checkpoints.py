"""A checkpoint of a 50,000-file repository with ignored files beside it, against its `git status`."""

import asyncio
import os
import statistics
import subprocess
import time
from collections.abc import AsyncGenerator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid7

from tests.support.calls import use
from tests.support.hosts import new_host, new_session
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.session import Session
from vamp.activities.tools.builtin.write_file import TOOL as WRITE_FILE
from vamp.protocol.events import Draft, SessionStart
from vamp.protocol.options import Options
from vamp.settings.home import Home

FILES = 50_000
DEPENDENCY_FILES = 30_000
DATA_BYTES = 1_000_000_000
MODEL_SECONDS = 0.5  # before the first edit
ROUNDS = 7


@asynccontextmanager
async def session_with_files(count: int) -> AsyncGenerator[Session]:
    with TemporaryDirectory() as scratch:
        home, workspace = Home(Path(scratch, "home")), Path(scratch, "workspace").resolve()
        for number in range(count):
            file = workspace / f"package{number // 1000}/module{number // 25}/file{number}.py"
            if number % 25 == 0:
                file.parent.mkdir(parents=True)
            file.write_text(f"def function_{number}(value):\n    return value + {number}\n" * 20)
        log, host = SessionLog(home, "benchmark"), new_host(home)
        await log.append(1, Draft.of("start", SessionStart(model="none", options=Options(cwd=str(workspace)))))
        yield Session(host, log, log.tree.state, dict(os.environ))
        await host.close()


async def timed(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


def timed_command(folder: Path, *command: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - began


def add_ignored(workspace: Path) -> None:
    (workspace / ".gitignore").write_text("node_modules/\ndata/\n")
    for number in range(DEPENDENCY_FILES):
        file = workspace / f"node_modules/package{number // 30}/lib/file{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"module.exports = {number};\n")
    (workspace / "data").mkdir()
    for number in range(200):
        (workspace / f"data/part{number}.bin").write_bytes(os.urandom(DATA_BYTES // 200))


async def edit(session: Session, turn: str) -> None:
    """With all that a step does for its checkpoint."""
    await session.turns.before_change(turn, commands=False)
    await use(session, WRITE_FILE, path=f"edited-{uuid7()}.txt", content=turn)
    await session.turns.after_change()


async def first_edits(session: Session) -> list[float]:
    """Each in a home of its own, while the first checkpoint is under way."""
    times = []
    for _ in range(ROUNDS):
        with TemporaryDirectory() as home:
            new = await new_session(Home(Path(home)), session.site.workspace, session.env)
            beginning = asyncio.create_task(new.turns.begin("first"))
            await asyncio.sleep(MODEL_SECONDS)
            times.append(await timed(edit(new, "first")))
            assert not beginning.done()
            await new.host.close()
    return times


async def main() -> None:
    async with session_with_files(FILES) as session:
        workspace = session.site.workspace
        add_ignored(workspace)
        git = ("git", "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0")
        for step in (("init",), ("-c", "core.bigFileThreshold=1", "add", "-A"), ("commit", "-qm", "Start")):
            timed_command(workspace, *git, *step)
        os.sync()
        times: dict[str, list[float]] = {"first edit": await first_edits(session)}
        first = await timed(session.turns.before_change("first"))
        await session.turns.end("first")
        times |= {"edit": [], "status": [], "before": [], "after": []}
        for turn in map(str, range(ROUNDS)):
            await session.turns.begin(turn)
            times["edit"].append(await timed(edit(session, turn)))
            times["status"].append(timed_command(workspace, "git", "status"))
            (workspace / "user.txt").write_text(turn)
            times["before"].append(await timed(session.turns.before_change(turn)))
            (workspace / "agent.txt").write_text(turn)
            times["after"].append(await timed(session.turns.end(turn)))
        assert not session.host.checkpoints.store_of(session.workspace).unkept
    first_edit, later_edit, status, before, after = map(statistics.median, times.values())
    print(f"{FILES:,} files, {DEPENDENCY_FILES:,} more in node_modules, and {DATA_BYTES / 1e9:g} GB of ignored data")
    print(f"git status: {status * 1000:.0f} ms. The first checkpoint: {first:.1f} s")
    print(f"Checkpoint before a command: {before * 1000:.0f} ms, {before / status:.2f}x (target: under 3x)")
    print(f"Checkpoint after a command: {after * 1000:.0f} ms, {after / status:.2f}x (target: under 3x)")
    ratio = f"{first_edit / later_edit:.2f}x a later one's {later_edit * 1000:.1f} ms"
    print(f"The first edit: {first_edit * 1000:.1f} ms, {ratio} (target: under 2x)")


if __name__ == "__main__":
    asyncio.run(main())
