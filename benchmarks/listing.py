"""How `vamp --list` grows with the number of sessions."""

import asyncio
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.driver import EXECUTABLE, user_env
from vamp.activities.base.log.session_log import SessionLog
from vamp.client import new_id
from vamp.protocol import events as e
from vamp.protocol.options import Options
from vamp.settings.home import Home

ROUNDS = 15
TARGET = 2


async def fill(home: Home, sessions: int) -> None:
    for number in range(sessions):
        story = [
            e.SessionStart(model="main", options=Options(cwd=f"/projects/{number % 20}")),
            e.UserMessage(content=f"Make the test of case {number} pass, and explain what was wrong with it"),
            e.AssistantMessage(model="main", content="An answer. " * 500),
            e.TurnEnd(outcome="done"),
        ]
        await SessionLog(home, new_id()).append(1, *(e.Draft.of(new_id(), data) for data in story))


def seconds_to_list(home: Home, sessions: int) -> float:
    start = time.perf_counter()
    listed = subprocess.run([EXECUTABLE, "--list"], env=user_env(home.root), capture_output=True, check=True).stdout
    assert len(listed.splitlines()) == sessions
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = {sessions: Home(Path(folder, str(sessions))) for sessions in (10, 1000)}
        for sessions, home in homes.items():
            asyncio.run(fill(home, sessions))
        rounds = [[seconds_to_list(home, sessions) for sessions, home in homes.items()] for _ in range(ROUNDS)]
    few, many = (median(times) for times in zip(*rounds, strict=True))
    print(f"10 sessions: {few * 1000:.0f} ms; 1,000: {many * 1000:.0f} ms; {many / few:.2f}x (target: under {TARGET}x)")


if __name__ == "__main__":
    main()
