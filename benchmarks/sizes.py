"""Commands and tools on an input of the usual size, and on one of ten times that.

Left out are those with no input that grows, and those that wait for a person or the network, and MCP tools.
"""

import asyncio
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.branches import TURN_EVENTS, long_session, to_exit
from benchmarks.listing import fill
from tests.support.driver import Vamp, data_of, run, stop_service
from vamp.records.memories import Memories
from vamp.scripted import Reply, ScriptedModel, call

USUAL = {"files": 1000, "lines": 2000, "changed files": 20, "sessions": 50, "events": 500, "memories": 100}
ROUNDS = 3


def source(name: str, lines: int) -> str:
    return "".join(f"def {name}_{number}(order):\n    return total(order) + {number}\n" for number in range(lines // 2))


def make_project(vamp: Vamp, size: dict[str, int]) -> None:
    for number in range(size["files"]):
        (file := vamp.cwd / f"part{number // 50}/module{number}.py").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source(f"rule{number}", 40))
    (vamp.cwd / "long.py").write_text(source("price", size["lines"]))
    script = "git init -q && git config user.name Test && git config user.email test@example.com"
    subprocess.run(f"{script} && git add . && git commit -qm Start", shell=True, cwd=vamp.cwd, check=True)
    asyncio.run(fill(vamp.home, size["sessions"]))
    Memories(vamp.home, vamp.cwd).save_all((f"Rule {number} rounds prices.", []) for number in range(size["memories"]))


def tool_calls(size: dict[str, int], round: int) -> dict[str, Reply]:
    changed = f"find part* -name '*.py' | head -{size['changed files']} | xargs sed -i '1i # {round}'"
    symbol = {"path": "long.py", "line": 1, "symbol": "price_0"}
    todos = [{"id": str(number), "description": f"Step {number}"} for number in range(size["changed files"])]
    calls = [
        call("read_file", path="long.py", start=size["lines"] - 100),
        call("read_many_files", paths=[f"part0/module{number}.py" for number in range(size["changed files"] // 4)]),
        call("list_dir"),
        call("file_search", query="modul77"),
        call("ripgrep_search", query="rule77_7("),
        call("go_to_definition", **symbol),
        call("find_references", **symbol),
        call("write_file", path=f"new{round}.py", content=source("tax", size["lines"])),
        call("apply_search_replace", path=f"new{round}.py", search="tax_7(", replace="vat_7("),
        call("delete_file", path=f"new{round}.py"),
        run(f"{changed}; cat long.py"),
        call("git_status"),
        call("git_diff"),
        call("git_commit", message=f"Round {round}"),
        call("write_update_todos", todos=todos),
        call("memory_save", content=f"Round {round} is over."),
        call("memory_search", query="how are prices rounded"),
        call("memory_list"),
    ]
    return {each.calls[0][0]: each for each in calls}


def time_tools(vamp: Vamp, calls: dict[str, Reply]) -> tuple[dict[str, float], str]:
    """From each request to the next, and the session."""
    vamp.model.requests.clear()
    vamp.model.play(*calls.values(), "Done.")
    events = vamp.turn("Work", "--yes")
    failed = [result for result in data_of(events, "tool_result") if result["status"] != "success"]
    assert not failed, failed
    steps = (after.time - before.time for before, after in pairwise(vamp.model.requests))
    return dict(zip(calls, steps, strict=True)), events[0]["sessionId"]


def time_commands(vamp: Vamp, worked: str, turns: int) -> dict[str, float]:
    vamp.model.play("A summary.")
    long, exported = long_session(vamp, turns), vamp.cwd.with_name("exported.jsonl")
    commands = {
        "sessions": ["sessions"],
        "approvals": ["approvals"],
        "memory list": ["memory", "list"],
        "memory search": ["memory", "search", "prices"],
        "diff": ["diff", worked],
        "undo": ["undo", worked],
        "redo": ["redo", worked],
        "fork --worktree": ["fork", worked, "--at", 1, "--worktree"],
        "show": ["show", long],
        "export, markdown": ["export", long],
        "export, HTML": ["export", long, "--format", "html"],
        "export, JSONL": ["export", long, "--output", exported],
        "import": ["import", exported, "--copy"],
        "run --resume": ["run", "Go on", "--resume", long],
        "attach": ["attach", long],
        "fork": ["fork", long, "--at", turns],
        "branches": ["branches", long],
        "compact": ["compact", long],
        "delete": ["delete", long],
    }
    return {f"vamp {name}": to_exit(vamp, *words) for name, words in commands.items()}


def measure(factor: int) -> dict[str, float]:
    size, rounds = {name: factor * count for name, count in USUAL.items()}, []
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        vamp = Vamp(Path(folder, "home"), Path(folder, "workspace"), model)
        make_project(vamp, size)
        try:
            for round in range(ROUNDS):
                tools, worked = time_tools(vamp, tool_calls(size, round))
                rounds.append(tools | time_commands(vamp, worked, size["events"] // TURN_EVENTS))
        finally:
            stop_service(vamp.home.root)
    return {name: median(each[name] for each in rounds) for name in rounds[0]}


def main() -> None:
    usual, large = measure(1), measure(10)
    print(f"Usual: {', '.join(f'{count:,} {name}' for name, count in USUAL.items())}")
    print("| | Usual, ms | Ten times, ms |\n|---|---|---|")
    for name in usual:
        print(f"| `{name}` | {usual[name] * 1000:,.0f} | {large[name] * 1000:,.0f} |")


if __name__ == "__main__":
    main()
