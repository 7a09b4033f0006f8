"""Eight sub-agents against one, on a model that takes a second for each call."""

import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.driver import Vamp, data_of, stop_service
from vamp.scripted import Received, Reply, ScriptedModel, call

ROUNDS = 3
TARGET = 1.5


def script(request: Received) -> Reply:
    task = next(message["content"] for message in request.body["messages"] if message["role"] == "user")
    if task.isdecimal():  # the parent answers at once, so that only its children are timed
        return Reply("Done.") if request.step else Reply(calls=[("spawn_agent", {"task": "look"})] * int(task))
    time.sleep(1)
    return Reply("It says hello.") if request.step else call("read_file", path="notes.txt")


def seconds(vamp: Vamp, children: int) -> float:
    """From the parent's first request to its second."""
    first = len(vamp.model.requests)
    reports = data_of(vamp.turn(str(children)), "tool_result")
    assert [report["content"] for report in reports] == ["It says hello."] * children
    return vamp.model.requests[-1].time - vamp.model.requests[first].time


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(script) as model:
        vamp = Vamp(Path(folder, "home"), Path(folder, "workspace"), model)
        vamp.cwd.mkdir()
        (vamp.cwd / "notes.txt").write_text("hello\n")
        try:
            seconds(vamp, 1)
            rounds = [(seconds(vamp, 1), seconds(vamp, 8)) for _ in range(ROUNDS)]
        finally:
            stop_service(vamp.home.root)
    one, eight = (median(times) for times in zip(*rounds, strict=True))
    print(f"1 sub-agent: {one:.2f} s; 8: {eight:.2f} s; {eight / one:.2f}x (target: under {TARGET}x)")


if __name__ == "__main__":
    main()
