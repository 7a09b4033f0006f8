"""200 sessions at once on two workers, with a model that takes 2 s a call."""

import math
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.support.driver import data_of
from tests.support.wire import Service
from tests.worker.cluster.support import Machine, temporal_server
from vamp.client import new_id
from vamp.protocol.errors import VampError
from vamp.scripted import Received, Reply, ScriptedModel, call

SESSIONS, STEPS, MODEL_SECONDS = 200, 5, 2
LONGEST_SECONDS = 180
SIZED_FOR, BUSY = 10_000, 0.7  # sessions, and the share of a core that a worker should use


def script(request: Received) -> Reply:
    time.sleep(MODEL_SECONDS)
    return call("read_file", path="notes.txt") if request.step < STEPS - 1 else Reply("Done.")


def start(laptop: Machine, host: Machine) -> str:
    request = {"host": host.name, "cwd": ".", "session": new_id(), "new": True, "text": "Read the notes"}
    while True:
        try:
            return Service(laptop.home).call("send", **request)["session"]
        except VampError as error:
            if "nothing was started" not in str(error) or host.worker.poll() is not None:
                raise
            print(f"{host.name} was too busy to answer in time, and is asked again")


def finish(sessions: dict[str, Machine]) -> None:
    left, deadline = dict(sessions), time.monotonic() + LONGEST_SECONDS
    while left and time.monotonic() < deadline:
        time.sleep(0.2)
        left = {id: host for id, host in left.items() if b'"turn_end"' not in host.home.session_file(id).read_bytes()}


def is_whole(events: list[dict]) -> bool:
    outcomes = [end["outcome"] for end in data_of(events, "turn_end")]
    return outcomes == ["done"] and len(data_of(events, "assistant_message")) == STEPS


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port, model = stack.enter_context(temporal_server(folder)), stack.enter_context(ScriptedModel(script))
        server = psutil.Process().children()
        *hosts, laptop = machines = [Machine(folder / name, model, port) for name in ("east", "west", "laptop")]
        for machine in machines:
            stack.callback(machine.shut_down)
        for host in hosts:
            (host.cwd / "notes.txt").write_text("A line of notes.\n" * 50)
            host.offer()
        for host in hosts:
            host.wait_until_ready()
            start(laptop, host)
        while len(model.requests) < 2 * len(hosts):  # so that start-up costs are not counted
            time.sleep(0.1)
        workers = [psutil.Process(host.service["pids"]["worker"]) for host in hosts]
        before, memory = (cpu_seconds(workers), cpu_seconds(server)), sum(each.memory_info().rss for each in workers)

        began, places = time.monotonic(), hosts * (SESSIONS // len(hosts))
        with ThreadPoolExecutor(SESSIONS) as clients:
            sessions = dict(zip(clients.map(lambda host: start(laptop, host), places), places, strict=True))
        finish(sessions)
        seconds, steps = time.monotonic() - began, SESSIONS * STEPS
        worker_cost, server_cost = (cpu_seconds(workers) - before[0]) / steps, (cpu_seconds(server) - before[1]) / steps
        memory = (sum(each.memory_info().rss for each in workers) - memory) / SESSIONS
        lost = sum(not is_whole(host.events(id)) for id, host in sessions.items())
        repeated = len(model.requests) - steps - STEPS * len(hosts)

    print(
        f"{SESSIONS} sessions of {STEPS} steps in {seconds:.1f} s: {lost} lost (target: 0), {repeated} calls repeated"
    )
    print(f"{steps / seconds:.1f} steps a second, of the {SESSIONS / MODEL_SECONDS:.0f} that the model allows")
    print(f"CPU a step: {worker_cost * 1000:.0f} ms in a worker, {server_cost * 1000:.0f} ms in Temporal on SQLite")
    print(f"Memory a session: {memory / 1e6:.1f} MB")
    for pace in (MODEL_SECONDS, 20):
        rate = SIZED_FOR / pace
        needs = (
            f"{math.ceil(rate * worker_cost / BUSY)} workers, {math.ceil(rate * server_cost / BUSY)} cores of Temporal"
        )
        print(f"{SIZED_FOR:,} sessions that each take a step every {pace} s: {rate:.0f} steps a second, {needs}")


if __name__ == "__main__":
    main()
