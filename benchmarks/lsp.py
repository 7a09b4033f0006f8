"""A step that asks a warm language server, against a step that runs `true`. Needs `vamp lsp install python`."""

import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.support.driver import Vamp, data_of, run, stop_service
from vamp.scripted import Reply, ScriptedModel, call

STEPS = 25
WARMING = 5
EMPTY = call("execute_command", command="true")


@contextmanager
def own_service() -> Generator[Vamp]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ScriptedModel() as model:
        vamp = Vamp(Path(folder, "home"), Path(folder, "workspace"), model)
        vamp.cwd.mkdir()
        try:
            yield vamp
        finally:
            stop_service(vamp.home.root)


def step_seconds(vamp: Vamp, reply: Reply, expected: str = "") -> float:
    """From one request to the model to the next, in a turn that repeats one call."""
    vamp.model.requests.clear()
    # With something new after each, or the turn would be stopped as a cycle.
    vamp.model.play(*(each for step in range(STEPS) for each in (reply, run(f"echo {step}"))), "Done.")
    for result in data_of(vamp.turn("Go"), "tool_result")[2 * WARMING :: 2]:
        assert result["status"] == "success" and expected in result["content"], result
        assert "symbol index" not in result["content"] and "keyword only" not in result["content"], result
    steps = list(pairwise(vamp.model.requests))[2 * WARMING :: 2]
    return median(later.time - earlier.time for earlier, later in steps)


def report(what: str, seconds: float, empty: float) -> None:
    print(f"{what}: {seconds * 1000:.1f} ms, {seconds / empty:.2f}x an empty step (target: under 2x)")


def main() -> None:
    place = {"path": "main.py", "line": 2, "symbol": "greet"}
    with own_service() as vamp:
        for files in (100, 2000):
            vamp.cwd = vamp.cwd.with_name(f"workspace{files}")
            vamp.cwd.mkdir()
            (vamp.cwd / "lib.py").write_text("def greet() -> None: ...\n")
            (vamp.cwd / "main.py").write_text("from lib import greet\ngreet()\n")
            for number in range(files):
                (vamp.cwd / f"module{number}.py").write_text(f"value = {number}\n")
            empty = step_seconds(vamp, EMPTY)
            print(f"{files:,} files. An empty step: {empty * 1000:.1f} ms")
            for tool, args, expected in (
                ("go_to_definition", place, "lib.py:1"),
                ("find_references", place, "main.py:2"),
                ("hover", place, "def greet"),
                ("diagnostics", {"path": "main.py"}, "No errors"),
            ):
                report(f"  {tool}", step_seconds(vamp, call(tool, **args), expected), empty)


if __name__ == "__main__":
    main()
