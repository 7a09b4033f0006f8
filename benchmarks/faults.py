"""Kills the client, the worker, Temporal or everything at random moments of mixed tasks, with outages in between.

Hooks run in every task. Further kills land in undo, rewind and the applying of a race.

    uv run python -m benchmarks.faults --kills 500 --moves 30 --seed 1 [--sandbox docker]

The seed fixes the tasks and the order and spacing of the kills. Where each kill lands is up to the machine.
"""

import argparse
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from benchmarks.fault_moves import Moves
from benchmarks.fault_tasks import Task, Tasks
from tests.support.driver import EXECUTABLE, Vamp, stop_service
from tests.support.faults import EVERYTHING, kill
from tests.support.waiting import wait_for
from vamp.scripted import ScriptedModel
from vamp.settings.service.files import ServiceFiles

AT_ONCE = 3
VICTIMS = {"client": (), "worker": ("worker",), "temporal": ("temporal",), "everything": EVERYTHING}


class Storm:
    def __init__(self, vamp: Vamp, seed: int, sandbox: str) -> None:
        self.vamp, self.sandbox, self.random = vamp, sandbox, random.Random(seed)
        self.tasks = Tasks(vamp, seed)
        self.clients: dict[Task, subprocess.Popen] = {}
        self.recoveries: dict[str, list[float]] = defaultdict(list)
        self.after_ready: list[float] = []
        self.calm = threading.Event()
        self.lock = threading.Lock()

    def run(self, kills: int) -> Counter:
        user = threading.Thread(target=self.play_user, daemon=True)
        user.start()
        victims = [
            name for _ in range(0, kills, len(VICTIMS)) for name in self.random.sample(list(VICTIMS), len(VICTIMS))
        ]
        for victim in victims[:kills]:
            wait_for(self.tasks.moved_since(time.monotonic()), "the tasks to move")
            time.sleep(self.random.uniform(0, 0.6))
            self.strike(victim)
        self.calm.set()
        user.join(180)
        return sum((task.faults() for task in self.tasks.all), Counter())

    def strike(self, victim: str) -> None:
        with self.lock:
            if victim in ("client", "everything"):
                for client in self.clients.values():
                    client.kill()
            began, wall = time.monotonic(), time.time()
            kill(self.vamp, *VICTIMS[victim])
            dead = time.monotonic() + 0.1  # a request that was already on its way is no sign of recovery
            under_way = {task for task in self.clients if task.is_under_way()}
        if victim == "client" or not under_way:
            return
        # Every task that was under way has to move again, not just the first.
        moved = max(
            wait_for(lambda task=task: task.moved_since(dead), f"{task.name} to move again") for task in under_way
        )
        self.recoveries[victim].append(moved - began)
        if victim != "temporal":
            self.after_ready.append(max(0, wall + moved - began - self.worker_ready_at()))

    def worker_ready_at(self) -> float:
        line = [
            line for line in ServiceFiles(self.vamp.home).log.read_text().splitlines() if "worker is ready" in line
        ][-1]
        return time.mktime(time.strptime(line[:19], "%Y-%m-%d %H:%M:%S")) + int(line[20:23]) / 1000

    def play_user(self) -> None:
        """Keeps tasks going, attaches again after a kill, and answers approvals."""
        approving: dict[Task, subprocess.Popen] = {}
        while self.clients or not self.calm.is_set():
            with self.lock:
                while len(self.clients) < AT_ONCE and not self.calm.is_set():
                    task = self.tasks.new()
                    self.clients[task] = self.start(task, "run", task.name, "--sandbox", self.sandbox)
                for task, client in list(self.clients.items()):
                    if task.has_ended():
                        client.kill()
                        self.clients.pop(task).wait()
                    elif client.poll() is not None and task.session:
                        self.clients[task] = self.start(task, "attach", task.session)
                    elif client.poll() is not None:  # killed before it was heard, or its message is still on its way
                        task.abandoned = True
                        del self.clients[task]
                    elif task.is_asking() and (task not in approving or approving[task].poll() is not None):
                        approving[task] = self.start(task, "approve", task.session)
            time.sleep(0.03)
        self.finish_the_abandoned()

    def finish_the_abandoned(self) -> None:
        for task in self.tasks.all:
            while task.abandoned and task.session and not task.has_ended():
                self.vamp("approve", task.session, status=None)

    def start(self, task: Task, *args: str) -> subprocess.Popen:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen([EXECUTABLE, *args], cwd=task.folder, env=self.vamp.env, **quiet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--moves", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sandbox", default="os")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="vamp-faults-"))
    print(f"Sessions and logs stay in {folder}.")
    with ScriptedModel(keep=False) as model:
        vamp = Vamp(folder / "home", folder, model)
        storm = Storm(vamp, options.seed, options.sandbox)
        try:
            faults = storm.run(options.kills)
            (vamp.home.root / "hooks.json").unlink()
            moves = Moves(vamp, options.seed, options.sandbox)
            faults[Moves.FAULT] = moves.run(options.moves)
        finally:
            stop_service(vamp.home.root)
    done = [task for task in storm.tasks.all if task.session]
    events = sum(len(task.events()) for task in done)
    print(f"{options.kills} kills, {storm.tasks.outages} outages, {len(done)} turns, {events} events")
    print(f"{moves.landed.total()} kills as files moved: {dict(moves.landed)}")
    for fault in (*Task.FAULTS, Moves.FAULT):
        print(f"{fault}: {faults[fault]}")
    print(f"replies that a kill cut off, and so were asked for again: {sum(task.asked_again() for task in done)}")
    for name, times in (storm.recoveries | {"after the new worker was ready": storm.after_ready}).items():
        print(f"recovery, {name}: median {median(times):.1f} s, worst {max(times):.1f} s")
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()
