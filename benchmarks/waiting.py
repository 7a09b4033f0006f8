"""What sessions that wait for an approval cost an idle service: memory, and processor time that polling would show in.

uv run python -m benchmarks.waiting [SESSIONS]
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.driver import Vamp, run, stop_service
from tests.support.wire import Service
from vamp.client import new_id
from vamp.scripted import ScriptedModel
from vamp.settings.service.processes import service_processes

SETTLE_SECONDS = 3
IDLE_SECONDS = 4
TARGET = 0.2


def leave_waiting(vamp: Vamp, sessions: int) -> None:
    service = Service(vamp.home)

    def one(_: int) -> None:
        session = new_id()
        service.call("send", session=session, new=True, text="Clean up", cwd=str(vamp.cwd), env=vamp.env)
        next(line for line in service.follow(session) if line.get("event", {}).get("type") == "interrupt_request")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(one, range(sessions)))


def idle_cost(vamp: Vamp) -> tuple[dict[str, float], float]:
    """Each process's resident MB, and the share of one core that they all use."""
    processes = service_processes(vamp.home)
    time.sleep(SETTLE_SECONDS)
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_SECONDS)
    busy = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_SECONDS
    return {part: process.memory_info().rss / 1e6 for process, part in processes.items()}, busy


def main() -> None:
    sessions, costs = int(sys.argv[1]) if sys.argv[1:] else 1000, {}
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(keep=False) as model:
        vamp = Vamp(Path(folder, "home"), Path(folder, "workspace"), model)
        vamp.cwd.mkdir()
        try:
            vamp("run", "Load all that a turn needs")
            costs["none waiting"] = idle_cost(vamp)
            model.play(run("rm -rf build"))
            leave_waiting(vamp, sessions)
            assert len(vamp.json("approvals")) == sessions
            costs[f"{sessions:,} waiting, just begun"] = idle_cost(vamp)
            vamp("service", "stop")
            model.play("Done.")
            vamp("run", "Load all that a turn needs")
            costs[f"{sessions:,} waiting, after a restart"] = idle_cost(vamp)
        finally:
            stop_service(vamp.home.root)
    base = sum(costs["none waiting"][0].values())
    for name, (memory, busy) in costs.items():
        parts, total = ", ".join(f"{part} {size:.0f}" for part, size in sorted(memory.items())), sum(memory.values())
        print(f"{name}: {total:.0f} MB ({parts}), {total / base - 1:+.0%}; {busy:.1%} of a core")
    print(f"Target: under {TARGET:+.0%} memory, and no more processor time.")


if __name__ == "__main__":
    main()
