"""vamp, durable and sandboxed, beside other agents. The model is scripted, so each figure is the agent's own cost.
Trust the ratios of one run, not the milliseconds.

    uv run --with matplotlib python -m benchmarks.speed --plot speed.png   # the headlines
    uv run python -m benchmarks.speed all
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import median

import psutil

from benchmarks.peers import Agent, agents, pydantic_ai, versions
from benchmarks.real_task import commit, copy_library, real_task, warm_pyright
from benchmarks.streaming import large_tree, wait_after_reply
from benchmarks.streaming_formats import Call
from tests.support.driver import Vamp
from tests.support.waiting import wait_for
from vamp.scripted import Received, Reply, ScriptedModel
from vamp.settings.service.processes import service_processes

SESSIONS = 20
FOUR = ("vamp", "pi", "pi-durable", "Codex CLI")
QUIET_SECONDS, MOST_QUIET_WAITS = 0.1, 30
Figures = dict[str, float]  # by agent


class Bench:
    def __init__(self, folder: Path, vamp: Vamp, everyone: dict[str, Agent], rounds: int) -> None:
        self.folder, self.vamp, self.everyone, self.rounds = folder, vamp, everyone, rounds
        self.workspace = vamp.cwd = folder / "repository"
        self.extends = True
        subprocess.run(["git", "init", "-q", self.workspace], check=True)
        for number in range(22):
            (self.workspace / f"{number}.py").write_text(f"print('a line of file {number}')\n" * 100)

    @cached_property
    def library(self) -> Path:
        return commit(copy_library(self.folder / "library"))

    def named(self, *names: str) -> list[Agent]:
        return [self.everyone[name] for name in names or self.everyone]

    def compare(self, measure: Callable[[Agent], float], among: Sequence[Agent], rounds: int | None = None) -> Figures:
        """The agents take turns, so that noise falls on all alike."""
        results: dict[str, list[float]] = {agent.name: [] for agent in among}
        for _ in range(rounds or self.rounds):
            for agent in among:
                await_quiet()
                results[agent.name].append(measure(agent))
        return {name: median(figures) for name, figures in results.items()}

    def steps(self, agent: Agent, replies: list[list[Call]], expected: Sequence[str]) -> list[float]:
        run = agent.task(self.workspace, replies)
        run.check(agent, expected)
        self.extends &= run.extends or agent.name != "vamp"
        return run.steps

    def commands(self, agent: Agent, count: int) -> list[float]:
        replies = [[agent.tools.run(f"echo {step} > count; echo step $(({step} + 1))")] for step in range(count)]
        return self.steps(agent, replies, [f"step {count}"])

    def real_task(self) -> Figures:
        pyright = replace(self.everyone["vamp"], name="vamp, Pyright warm")
        among = [*self.named(), pyright]
        folders = {each.name: shutil.copytree(self.library, self.folder / f"task{at}") for at, each in enumerate(among)}
        warm_pyright(pyright, folders[pyright.name])
        return self.compare(lambda agent: sum(real_task(agent, folders[agent.name]).steps), among)

    def step(self, among: Sequence[Agent] = ()) -> Figures:
        return self.compare(lambda agent: median(self.commands(agent, 30)), among or self.named(*FOUR))

    def reads(self) -> Figures:
        def once(agent: Agent) -> float:
            replies = [[agent.tools.read(f"{turn + at}.py") for at in range(8)] for turn in range(15)]
            return median(self.steps(agent, replies, [f"a line of file {number}" for number in range(8)]))

        return self.compare(once, self.named(*FOUR))

    def streaming(self) -> Figures:
        folder = large_tree(self.library, self.folder / "large")
        wait_after_reply(self.everyone["vamp"], folder)  # the tree's first checkpoint has a benchmark of its own
        return self.compare(lambda agent: wait_after_reply(agent, folder), self.named("vamp", "pi", "Codex CLI"))

    def launch(self) -> Figures:
        return self.compare(lambda agent: agent.task(self.workspace, []).launch, self.named(*FOUR), self.rounds + 2)

    def beside_pydantic_ai(self) -> Figures:
        with pydantic_ai(self.folder, self.vamp.model) as peer:
            return self.step([self.everyone["vamp"], peer])

    def growth(self) -> Figures:
        def once(agent: Agent) -> float:
            times = self.commands(agent, 300)
            return median(times[-20:]) / median(times[:20])

        return self.compare(once, self.named(*FOUR), rounds=1)

    def slow_commands(self) -> Figures:
        def once(agent: Agent) -> float:
            replies = [[agent.tools.run(f"sleep 1; echo {turn} {at}") for at in range(4)] for turn in range(3)]
            return median(self.steps(agent, replies, []))

        return self.compare(once, self.named(*FOUR), rounds=1)

    def cold_launch(self) -> Figures:
        def once() -> tuple[float, float]:
            self.vamp("service", "stop")
            began = time.monotonic()
            bare = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
            subprocess.run([sys.executable, "-c", "import litellm, os; os._exit(0)"], env=bare, check=True)
            return (time.monotonic() - began) * 1000, self.everyone["vamp"].task(self.workspace, []).launch

        imports, launches = zip(*(once() for _ in range(self.rounds)), strict=True)
        return {"vamp": median(launches), "import litellm": median(imports)}

    def idle_memory(self) -> Figures:
        self.vamp("service", "stop")
        self.vamp("service", "start")
        return {"vamp": resident(list(service_processes(self.vamp.home)))}

    def busy_memory(self) -> Figures:
        return self.compare(self.memory, self.named("vamp", "pi"), rounds=1)

    def memory(self, agent: Agent) -> float:
        """Resident megabytes, with each session in the middle of its second model call."""
        arrived, release = [], threading.Event()

        def script(request: Received) -> Reply:
            if request.step == 0:
                return Reply(calls=[agent.tools.run("echo hello")])
            arrived.append(request)
            release.wait()
            return Reply("Done.")

        agent.model.script = script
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


def await_quiet() -> None:
    """What one agent leaves running, such as a language server's check, is not the next one's cost."""
    for _ in range(MOST_QUIET_WAITS):
        if psutil.cpu_percent(QUIET_SECONDS) * psutil.cpu_count() < 30:
            return
    print("The machine is busy, so this figure is noisy.", file=sys.stderr)


HEADLINES = {
    "task": ("The real task, ms", Bench.real_task),
    "step": ("One step, ms", Bench.step),
    "reads": ("8 reads in a reply, ms", Bench.reads),
    "streaming": ("The wait after a streamed reply, ms", Bench.streaming),
    "launch": ("Launch to first request, ms", Bench.launch),
}
CASES = HEADLINES | {
    "pydantic-ai": ("One step beside pydantic-ai, ms", Bench.beside_pydantic_ai),
    "growth": ("Last 20 of 300 steps over the first 20", Bench.growth),
    "commands": ("4 commands of 1 s in a reply, ms", Bench.slow_commands),
    "cold": ("Launch, service stopped, ms", Bench.cold_launch),
    "idle": ("Idle service, MB", Bench.idle_memory),
    "sessions": (f"{SESSIONS} sessions at once, MB", Bench.busy_memory),
}


def report(title: str, figures: Figures) -> None:
    peers = {name: value for name, value in figures.items() if not name.startswith("vamp")}
    print(title)
    for name, value in figures.items():
        ratios = [f"{value / theirs:.2f}x {peer}" for peer, theirs in peers.items() if name not in peers]
        print(f"  {name:20}{value:9.{0 if value > 100 else 2}f}   {', '.join(ratios)}".rstrip(), flush=True)


def plot(rows: dict[str, Figures], file: Path) -> None:
    from matplotlib.figure import Figure

    compared = {title: figures for title, figures in rows.items() if len(figures) > 1}
    figure = Figure(figsize=(8, 1.4 * len(compared)), layout="constrained")
    for axes, (title, figures) in zip(figure.subplots(len(compared)), compared.items(), strict=True):
        colours = ["#7c3aed" if name.startswith("vamp") else "#9ca3af" for name in figures]
        axes.bar_label(axes.barh(list(figures), list(figures.values()), color=colours), fmt="%.4g", padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.invert_yaxis()
        axes.xaxis.set_visible(False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(file, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=[*CASES, "all"], help=f"default: {' '.join(HEADLINES)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="save a chart here (needs matplotlib)")
    options, rows = parser.parse_args(), {}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ScriptedModel(keep=False) as model,
        agents(Path(folder), model) as (vamp, everyone),
    ):
        print(versions())
        bench = Bench(Path(folder), vamp, everyone, options.rounds)
        for agent in everyone.values():
            bench.commands(agent, 2)  # warms the disk cache
        for case in CASES if "all" in options.cases else options.cases or HEADLINES:
            title, measure = CASES[case]
            rows[title] = measure(bench)
            report(title, rows[title])
    print(f"Every chat request of vamp's extended the one before: {'yes' if bench.extends else 'NO'}")
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
