"""One turn of 2,000 steps: the time of a step, the worker's memory, and the largest history."""

import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.support.driver import Vamp, assert_whole, data_of, run, stop_service
from tests.support.faults import with_temporal
from tests.support.waiting import wait_for
from vamp.scripted import Reply, ScriptedModel
from vamp.worker.workflows import Workflows

STEPS = 2_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(keep=False) as model:
        (workspace := Path(folder, "workspace")).mkdir()
        vamp, steps, memory, replied = Vamp(Path(folder, "home"), workspace, model), [], [], [0.0]

        def script(request):
            steps.append(request.time - replied[0])
            memory.append(psutil.Process(vamp.service["pids"]["worker"]).memory_info().rss / 1e6)
            replied[0] = time.monotonic()
            return run(f"echo {len(steps)} > count") if len(steps) <= STEPS else Reply("Done.")

        async def histories(client):
            runs = await Workflows(client, "").runs(session)
            return [(await client.get_workflow_handle(id, run_id=run).fetch_history()).events for id, run in runs]

        model.script = script
        try:
            session = vamp.detach("Count.", "--max-steps", 2 * STEPS)
            wait_for(lambda: len(steps) > STEPS, "the last step", timeout=3600)
            outcome, runs = vamp.wait_for(session, "turn_end")["outcome"], with_temporal(vamp, histories)
        finally:
            stop_service(vamp.home.root)
        assert_whole(vamp.events(session))
        print(f"{len(data_of(vamp.events(session), 'tool_result'))} steps, outcome: {outcome}")
    for step in (21, 300, 1_000, STEPS):
        print(f"step {step}: {median(steps[step - 20 : step]) * 1000:.0f} ms, worker {memory[step]:.0f} MB")
    size = max(sum(event.ByteSize() for event in events) for events in runs)
    print(f"{len(runs)} runs; the largest history has {max(map(len, runs))} events and {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
