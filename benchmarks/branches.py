"""Fork, switch and resume of a long session, against a warm launch.

uv run python -m benchmarks.branches [EVENTS]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.driver import Vamp, stop_service
from vamp.activities.base.log.session_log import SessionLog
from vamp.client import new_id
from vamp.protocol import events as e
from vamp.protocol.options import Options
from vamp.protocol.parts import ToolCall
from vamp.scripted import ScriptedModel

ROUNDS = 5
TARGET = 3
TURN_EVENTS = 21


def turn(number: int) -> list[e.Data]:
    story: list[e.Data] = [e.UserMessage(content=f"Make the test of case {number} pass")]
    for step in range((TURN_EVENTS - 3) // 2):
        call = ToolCall(id=f"call_{number}_{step}", name="read_file", args={"path": f"src/{step}.py"})
        story += [
            e.AssistantMessage(model="main", content="Reading on.", tool_calls=[call]),
            e.ToolResult(tool_call_id=call.id, tool_name=call.name, status="success", content="a line of code\n" * 20),
        ]
    return [*story, e.AssistantMessage(model="main", content="It passes now."), e.TurnEnd(outcome="done")]


def long_session(vamp: Vamp, turns: int) -> str:
    """A file with no history, so the first command pays for copying it there."""
    log = SessionLog(vamp.home, new_id())
    story = [e.SessionStart(model="main", options=Options(cwd=str(vamp.cwd)))]
    story += [data for number in range(turns) for data in turn(number)]
    asyncio.run(log.append(1, *(e.Draft.of(new_id(), data) for data in story)))
    return log.session


def to_exit(vamp: Vamp, *args: object) -> float:
    start = time.monotonic()
    vamp(*args)
    return time.monotonic() - start


def to_request(vamp: Vamp, *flags: str) -> float:
    start = time.monotonic()
    vamp("run", "Go on", *flags)
    return vamp.model.requests.pop().time - start


def one_round(vamp: Vamp, session: str, turns: int) -> dict[str, float]:
    return {
        "warm launch, to its request": to_request(vamp),
        "resume of one that Temporal has lost, to its request": to_request(vamp, "--resume", session),
        "resume, to its request": to_request(vamp, "--resume", session),
        "fork, to its exit": to_exit(vamp, "fork", session, "--at", turns),
        "switch, to its exit": to_exit(vamp, "branches", session, "--switch", 1),
    }


def main() -> None:
    turns = -(-int(sys.argv[1] if sys.argv[1:] else 2000) // TURN_EVENTS)
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        vamp = Vamp(Path(folder, "home"), Path(folder, "workspace"), model)
        vamp.cwd.mkdir()
        try:
            vamp("run", "Load all that a turn needs")
            sessions = [long_session(vamp, turns) for _ in range(ROUNDS)]
            rounds = [one_round(vamp, session, turns) for session in sessions]
            vamp("service", "stop")
            vamp("run", "Load all that a turn needs")
            for times, session in zip(rounds, sessions, strict=True):
                times["resume after a restart, to its request"] = to_request(vamp, "--resume", session)
        finally:
            stop_service(vamp.home.root)
    times = {name: median(each[name] for each in rounds) for name in rounds[0]}
    launch = next(iter(times.values()))
    print(f"A session of {turns * TURN_EVENTS + 1:,} events (target: under {TARGET}x)")
    for name, seconds in times.items():
        print(f"{name}: {seconds * 1000:.0f} ms, {seconds / launch:.2f}x")


if __name__ == "__main__":
    main()
