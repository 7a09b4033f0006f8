"""Installs and drives the agents that vamp is measured beside. Each talks to the same scripted model."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.streaming_formats import Call, streamed
from tests.support.driver import EXECUTABLE, Vamp, model_entry, stop_service
from tests.support.waiting import wait_for
from vamp.scripted import Body, Raw, Received, Reply, ScriptedModel
from vamp.settings.programs.install import ensure_program, find_program
from vamp.settings.service.files import without_secrets
from vamp.worker.dev_server import free_ports

INSTALLS = user_cache_path("vamp-benchmarks")
PACKAGES = [
    *(f"@earendil-works/{name}" for name in ("pi-coding-agent", "pi-durable", "pi-ai", "chord")),
    "@openai/codex",
]
PYDANTIC_AI = INSTALLS / "pydantic-ai"
LINES_READ = 200


class ShellTools:
    """How an agent asks for each kind of work. With nothing but a shell, it is all commands."""

    def __init__(self, tool: str, argument: str) -> None:
        self._tool, self._argument = tool, argument

    def run(self, command: str) -> Call:
        return self._tool, {self._argument: command}

    def read(self, path: str) -> Call:
        return self.run(f"sed -n 1,{LINES_READ}p {path}")

    def search(self, text: str) -> Call:
        return self.run(f"rg -nF {shlex.quote(text)} .")

    def edit(self, path: str, line: str, lines: str) -> Call:
        added = "".join(f"+{each}\n" for each in lines.split("\n"))
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{line}\n{added}*** End Patch"
        return self.run(f"apply_patch <<'END'\n{patch}\nEND")


class PiTools(ShellTools):
    def read(self, path: str) -> Call:
        return "read", {"path": path, "limit": LINES_READ}

    def edit(self, path: str, line: str, lines: str) -> Call:
        return "edit", {"path": path, "edits": [{"oldText": line, "newText": lines}]}


class VampTools(ShellTools):
    def read(self, path: str) -> Call:
        return "read_file", {"path": path, "end": LINES_READ}

    def search(self, text: str) -> Call:
        return "ripgrep_search", {"query": text}

    def edit(self, path: str, line: str, lines: str) -> Call:
        return "apply_search_replace", {"path": path, "search": line, "replace": lines}


@dataclass
class Run:
    launch: float  # milliseconds to the first request
    steps: list[float] = field(default_factory=list)  # from the end of each reply to the next request
    last: Body = field(default_factory=dict)  # request
    extends: bool = True  # each request in the format of chat completions began with the one before

    def check(self, agent: Agent, expected: Sequence[str]) -> None:
        """A call that failed would be quick."""
        told = json.dumps(self.last)
        missing = [text for text in expected if json.dumps(text)[1:-1] not in told]
        assert not missing, f"No result of {agent.name}'s has {missing}. The last request ends: {told[-2000:]}"


@dataclass
class Agent:
    name: str
    command: list[str]  # the prompt follows
    env: dict[str, str]
    tools: ShellTools
    model: ScriptedModel

    def start(self, cwd: Path) -> subprocess.Popen[bytes]:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen([*self.command, "Do the task."], cwd=cwd, env=self.env, **quiet)

    def task(self, cwd: Path, replies: Sequence[Sequence[Call]], *, paced: bool = False) -> Run:
        requests: list[Received] = []
        ends = [time.monotonic()]

        def script(request: Received) -> Raw | Reply:
            number = len(requests)
            requests.append(request)
            calls = replies[number] if number < len(replies) else []
            if not request.body.get("stream"):
                ends.append(time.monotonic())
                return Reply("" if calls else "Done.", calls)
            return streamed(request.path, number, calls, paced=paced, at_end=lambda: ends.append(time.monotonic()))

        self.model.script = script
        status = self.start(cwd).wait(600)
        assert (status, len(requests)) == (0, len(replies) + 1), f"{self.name} did not finish its task"
        launch, *steps = ((request.time - end) * 1000 for request, end in zip(requests, ends, strict=False))
        chats = [[each.body["tools"], *each.body["messages"]] for each in requests if each.path.endswith("completions")]
        extends = all(later[: len(earlier)] == earlier for earlier, later in pairwise(chats))
        return Run(launch, steps, requests[-1].body, extends)


def install() -> None:
    if not all((INSTALLS / "node_modules" / name).exists() for name in PACKAGES):
        subprocess.run(["npm", "install", "--silent", "--prefix", INSTALLS, *PACKAGES], check=True)


def versions() -> str:
    manifests = (json.loads((INSTALLS / "node_modules" / name / "package.json").read_text()) for name in PACKAGES)
    return ", ".join(f"{each['name']} {each['version']}" for each in manifests)


@contextmanager
def agents(folder: Path, model: ScriptedModel) -> Generator[tuple[Vamp, dict[str, Agent]]]:
    """vamp has its sandbox on, and speaks chat completions unless its name says otherwise. The peers have none."""
    install()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each launch would compile vamp anew
    vamp, programs = Vamp(folder / "vamp", folder, model), INSTALLS / "node_modules/.bin"
    vamp.configure(
        models={
            "main": model_entry(model),
            "messages": model_entry(model, api_base=model.url.removesuffix("/v1"))
            | {"model": "anthropic/claude-opus-4-8"},
            "responses": model_entry(model) | {"model": "openai/gpt-5.4"},
        }
    )
    ripgrep = asyncio.run(ensure_program("rg", "ripgrep"))
    env = without_secrets(os.environ) | {"HOME": str(folder), "SCRIPTED_KEY": "none", "PI_OFFLINE": "1"}
    env["PATH"] += f"{os.pathsep}{ripgrep.parent}"
    provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "none"}
    models = [{"id": "scripted", "contextWindow": 10_000_000}]
    _write(folder / ".pi/agent/models.json", json.dumps({"providers": {"local": provider | {"models": models}}}))
    _write(folder / ".codex/config.toml", CODEX_CONFIG.format(url=model.url))
    durable = shutil.copy(Path(__file__).with_name("peers_pi_durable.mjs"), INSTALLS)  # beside what it imports
    ours, pis = VampTools("execute_command", "command"), PiTools("bash", "command")
    run, codex = [EXECUTABLE, "run", "--sandbox", "os"], [str(programs / "codex"), "exec", "-s", "danger-full-access"]
    everyone = [
        Agent("vamp", run, vamp.env, ours, model),
        Agent("vamp, Messages", [*run, "--model", "messages"], vamp.env, ours, model),
        Agent("vamp, Responses", [*run, "--model", "responses"], vamp.env, ours, model),
        Agent("pi", [str(programs / "pi"), "--model", "local/scripted", "-p"], env, pis, model),
        Agent("pi-durable", ["node", str(durable), model.url], env, pis, model),
        Agent("Codex CLI", codex, env, ShellTools("exec_command", "cmd"), model),
    ]
    try:
        vamp("service", "start")
        yield vamp, {agent.name: agent for agent in everyone}
    finally:
        stop_service(vamp.home.root)


@contextmanager
def pydantic_ai(folder: Path, model: ScriptedModel) -> Generator[Agent]:
    """On a Temporal dev server of its own, with the defaults."""
    if not PYDANTIC_AI.exists():
        subprocess.run(["uv", "venv", "-q", PYDANTIC_AI, "--python", sys.executable], check=True)
        pip = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", PYDANTIC_AI]
        subprocess.run([*pip, "pydantic-ai-slim[openai,temporal]"], check=True)
    port, database = str(free_ports(1)[0]), folder / "peer.db"
    script = [str(PYDANTIC_AI / "bin/python"), str(Path(__file__).with_name("pydantic_ai_agent.py")), model.url, port]
    server = [find_program("temporal"), "server", "start-dev", "--port", port, "--headless", "-f", database]
    with subprocess.Popen(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as temporal:
        try:
            wait_for(database.exists)
            yield Agent("pydantic-ai", script, without_secrets(os.environ), ShellTools("shell", "command"), model)
        finally:
            temporal.kill()


CODEX_CONFIG = """
model = "scripted"
model_provider = "local"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.local]
name = "local"
base_url = "{url}"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
