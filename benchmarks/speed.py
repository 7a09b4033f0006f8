"""vamp, durable and sandboxed, beside agents that are neither. The model answers at once, so each figure is the
agent's own cost. Trust the ratios of one run, not the milliseconds.

    uv run --with matplotlib python -m benchmarks.speed --plot speed.png
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from benchmarks.peers import Agent, agents, in_dialect
from tests.support.driver import Vamp
from tests.support.waiting import wait_for
from vamp.scripted import Received, Reply, ScriptedModel
from vamp.settings.service.processes import service_processes

ROUNDS = 3
SESSIONS = 20
Figures = dict[str, float]  # by agent


class Bench:
    def __init__(self, folder: Path, model: ScriptedModel, vamp: Vamp, everyone: list[Agent]) -> None:
        self.model, self.vamp, self.everyone = model, vamp, everyone
        self.workspace = vamp.cwd = folder / "repository"
        self.extends = True
        subprocess.run(["git", "init", "-q", self.workspace], check=True)
        for number in range(8):
            (self.workspace / f"{number}.py").write_text("print('a line of code')\n" * 100)

    def task(self, agent: Agent, steps: list[list]) -> list[float]:
        """Milliseconds from the launch to the first request, and from each reply to the next request."""
        times, last = [time.monotonic()], []

        def script(request: Received):
            times.append(request.time)
            if agent.name == "vamp":
                now = [request.body["tools"], *request.body["messages"]]
                self.extends &= now[: len(last)] == last
                last[:] = now
            number = len(times) // 2 - 1
            reply = in_dialect(Reply(calls=steps[number]) if number < len(steps) else Reply("Done."), request, number)
            times.append(time.monotonic())
            return reply

        self.model.script = script
        status = agent.start(self.workspace).wait(600)
        assert (status, len(times)) == (0, 2 * len(steps) + 3), f"{agent.name} did not finish its task"
        return [(end - start) * 1000 for start, end in list(pairwise(times))[::2]]

    def compare(self, measure: Callable[[Agent], float], among: slice = slice(None), rounds: int = ROUNDS) -> Figures:
        """The agents take turns, so that noise falls on all alike."""
        results = [{agent.name: measure(agent) for agent in self.everyone[among]} for _ in range(rounds)]
        return {name: median(result[name] for result in results) for name in results[0]}

    def commands(self, agent: Agent, count: int) -> list[float]:
        return self.task(agent, [[agent.running(f"echo {step} > count")] for step in range(count)])[1:]

    def growth(self, agent: Agent) -> float:
        times = self.commands(agent, 300)
        return median(times[-20:]) / median(times[:20])

    def batch(self, agent: Agent, calls: list, replies: int) -> float:
        return median(self.task(agent, [calls] * replies)[1:])

    def cold_launch(self) -> Figures:
        def once() -> tuple[float, float]:
            self.vamp("service", "stop")
            began = time.monotonic()
            bare = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
            subprocess.run([sys.executable, "-c", "import litellm, os; os._exit(0)"], env=bare, check=True)
            return (time.monotonic() - began) * 1000, self.task(self.everyone[0], [])[0]

        imports, launches = zip(*(once() for _ in range(ROUNDS)), strict=True)
        return {"vamp": median(launches), "import litellm": median(imports)}

    def memory(self, agent: Agent) -> float:
        """Resident megabytes, with each session in the middle of its second model call."""
        arrived, release = [], threading.Event()

        def script(request: Received) -> Reply:
            if request.step == 0:
                return Reply(calls=[agent.running("echo hello")])
            arrived.append(request)
            release.wait()
            return Reply("Done.")

        self.model.script = script
        if agent.name == "vamp":
            clients = []
            for _ in range(SESSIONS):
                self.vamp.detach("Do the task.")
        else:
            clients = [agent.start(self.workspace) for _ in range(SESSIONS)]
        wait_for(lambda: len(arrived) == SESSIONS)
        megabytes = resident([psutil.Process(client.pid) for client in clients] or self.vamp_processes())
        release.set()
        for client in clients:
            client.wait()
        return megabytes

    def vamp_processes(self) -> list[psutil.Process]:
        """The service, and the sandboxes that it keeps warm."""
        home = str(self.vamp.home.root)
        return [each for each in psutil.process_iter(["cmdline"]) if home in " ".join(each.info["cmdline"] or [])]


def resident(roots: list[psutil.Process]) -> float:
    sizes = {}
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            for each in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    sizes[each.pid] = each.memory_info().rss
    return sum(sizes.values()) / 1e6


def measure(bench: Bench) -> dict[str, Figures]:
    rows = {"Idle service, MB": {"vamp": resident(list(service_processes(bench.vamp.home)))}}
    bench.compare(lambda agent: bench.commands(agent, 2)[0], rounds=1)  # warms the disk cache
    rows["One step, ms"] = bench.compare(lambda agent: median(bench.commands(agent, 30)))
    rows["Launch to first request, ms"] = bench.compare(lambda agent: bench.task(agent, [])[0], rounds=5)
    # pydantic-ai is left out: it puts the whole conversation in history at every step, which is not made for 300.
    rows["Last 20 of 300 steps over the first 20"] = bench.compare(bench.growth, slice(3), rounds=1)
    rows["8 reads in a reply, ms"] = bench.compare(
        lambda agent: bench.batch(agent, [agent.reading(f"{number}.py") for number in range(8)], 15)
    )
    rows["4 commands of 1 s in a reply, ms"] = bench.compare(
        lambda agent: bench.batch(agent, [agent.running(f"sleep 1; echo {number}") for number in range(4)], 3), rounds=1
    )
    rows["Launch, service stopped, ms"] = bench.cold_launch()
    rows[f"{SESSIONS} sessions at once, MB"] = bench.compare(bench.memory, slice(2), rounds=1)
    return rows


def report(rows: dict[str, Figures]) -> None:
    for title, figures in rows.items():
        ours = figures["vamp"]
        others = (f"{name} {value:.4g} ({ours / value:.2f}x)" for name, value in figures.items() if name != "vamp")
        print(f"| {title} | vamp {ours:.4g} | {' | '.join(others)} |")


def plot(rows: dict[str, Figures], file: Path) -> None:
    from matplotlib.figure import Figure

    compared = {title: figures for title, figures in rows.items() if len(figures) > 1}
    figure = Figure(figsize=(8, 1.4 * len(compared)), layout="constrained")
    for axes, (title, figures) in zip(figure.subplots(len(compared)), compared.items(), strict=True):
        colours = ["#7c3aed" if name == "vamp" else "#9ca3af" for name in figures]
        axes.bar_label(axes.barh(list(figures), list(figures.values()), color=colours), fmt="%.4g", padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.invert_yaxis()
        axes.xaxis.set_visible(False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(file, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="save a chart here (needs matplotlib)")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ScriptedModel(keep=False) as model,
        agents(Path(folder), model) as (vamp, everyone),
    ):
        rows = measure(bench := Bench(Path(folder), model, vamp, everyone))
    report(rows)
    print("Ratios are vamp's figure over the peer's.")
    print(f"Every request of vamp's extended the one before: {'yes' if bench.extends else 'NO'}")
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
