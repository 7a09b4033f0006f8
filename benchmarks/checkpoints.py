"""A checkpoint of a 50,000-file repository, against its `git status`."""

import asyncio
import os
import statistics
import subprocess
import time
from collections.abc import AsyncGenerator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.hosts import new_host
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.session import Session
from vamp.protocol.events import Draft, SessionStart
from vamp.protocol.options import Options
from vamp.settings.home import Home

FILES = 50_000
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


async def main() -> None:
    async with session_with_files(FILES) as session:
        git = ("git", "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0")
        for step in (("init",), ("-c", "core.bigFileThreshold=1", "add", "-A"), ("commit", "-qm", "Start")):
            timed_command(session.site.workspace, *git, *step)
        first = await timed(session.turns.before_change("first"))
        await session.turns.end("first")
        times: dict[str, list[float]] = {"status": [], "begin": [], "before": [], "after": []}
        for turn in map(str, range(ROUNDS)):
            times["status"].append(timed_command(session.site.workspace, "git", "status"))
            times["begin"].append(await timed(session.turns.begin(turn)))
            (session.site.workspace / "user.txt").write_text(turn)
            times["before"].append(await timed(session.turns.before_change(turn)))
            (session.site.workspace / "agent.txt").write_text(turn)
            times["after"].append(await timed(session.turns.end(turn)))
    status, begin, before, after = map(statistics.median, times.values())
    print(f"git status of {FILES:,} files: {status * 1000:.0f} ms. The first checkpoint: {first:.1f} s")
    print(f"Checkpoint before a change: {before * 1000:.0f} ms, {before / status:.2f}x (target: under 3x)")
    print(f"Checkpoint after a change: {after * 1000:.0f} ms, {after / status:.2f}x (target: under 3x)")
    print(f"Wait before the first model call: {begin * 1000:.2f} ms (target: none)")


if __name__ == "__main__":
    asyncio.run(main())
