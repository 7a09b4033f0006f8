"""A step that runs a command in each warm sandbox, against one with `--sandbox none`."""

import itertools
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from tests.support.driver import Vamp, data_of, run, stop_service
from vamp.activities.sandbox.engine import engine_fault
from vamp.scripted import ScriptedModel

STEPS = 30
ROUNDS = 4


def step_times(vamp: Vamp, sandbox: str) -> list[float]:
    """The time from each request to the next. The first step starts the sandbox."""
    vamp.model.requests.clear()
    events = vamp.turn("Count", "--sandbox", sandbox)
    assert [result["content"] for result in data_of(events, "tool_result")] == [str(step) for step in range(STEPS)]
    vamp("delete", events[0]["sessionId"])
    return [after.time - before.time for before, after in itertools.pairwise(vamp.model.requests)]


def steps_in(kinds: list[str]) -> dict[str, tuple[float, float]]:
    """The median seconds of a first step, and of a later one."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        subprocess.run(["git", "init", "-q", workspace := Path(folder, "workspace")], check=True)
        vamp = Vamp(Path(folder, "home"), workspace, model)
        model.play(*(run(f"echo {step} | tee count") for step in range(STEPS)), "Done.")
        try:
            rounds = [{kind: step_times(vamp, kind) for kind in kinds} for _ in range(1 + ROUNDS)][1:]
        finally:
            stop_service(vamp.home.root)
    return {
        kind: (median(each[kind][0] for each in rounds), median(time for each in rounds for time in each[kind][1:]))
        for kind in kinds
    }


def main() -> None:
    kinds = ["none", "os", "docker"]
    if fault := engine_fault(os.environ):
        print(f"Leaving out {kinds.pop()}: {fault}")
    steps = steps_in(kinds)
    for kind, (first, warm) in steps.items():
        ratio = "" if kind == "none" else f", {warm / steps['none'][1]:.2f}x (target: at most 1.25x)"
        print(f"--sandbox {kind}: first step {first * 1000:.0f} ms, then {warm * 1000:.1f} ms{ratio}")


if __name__ == "__main__":
    main()
