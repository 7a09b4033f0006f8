"""Installs and drives the agents that vamp is measured beside. Each talks to the same scripted model."""

import json
import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from tests.support.driver import EXECUTABLE, Vamp, stop_service
from tests.support.waiting import wait_for
from vamp.scripted import Raw, Received, Reply, ScriptedModel
from vamp.settings.programs.install import find_program
from vamp.settings.service.files import without_secrets
from vamp.worker.dev_server import free_ports

INSTALLS = user_cache_path("vamp-benchmarks")
PYDANTIC_AI = INSTALLS / "pydantic-ai"


@dataclass
class Agent:
    name: str
    command: list[str]  # the prompt follows
    env: dict[str, str]
    shell: tuple[str, str]  # its tool, and that tool's argument
    read: tuple[str, str] | None = None

    def start(self, cwd: Path) -> subprocess.Popen[bytes]:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen([*self.command, "Do the task."], cwd=cwd, env=self.env, **quiet)

    def running(self, command: str) -> tuple[str, dict[str, str]]:
        return self.shell[0], {self.shell[1]: command}

    def reading(self, path: str) -> tuple[str, dict[str, str]]:
        return (self.read[0], {self.read[1]: path}) if self.read else self.running(f"cat {path}")


def install() -> None:
    if not all((INSTALLS / "node_modules/.bin" / name).exists() for name in ("pi", "codex")):
        packages = ["@mariozechner/pi-coding-agent", "@openai/codex"]
        subprocess.run(["npm", "install", "--silent", "--prefix", INSTALLS, *packages], check=True)
    if not PYDANTIC_AI.exists():
        subprocess.run(["uv", "venv", "-q", PYDANTIC_AI, "--python", sys.executable], check=True)
        pip = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", PYDANTIC_AI]
        subprocess.run([*pip, "pydantic-ai-slim[openai,temporal]"], check=True)


@contextmanager
def agents(folder: Path, model: ScriptedModel) -> Generator[tuple[Vamp, list[Agent]]]:
    """vamp comes first, with its sandbox on. The peers have none."""
    install()
    vamp = Vamp(folder / "vamp", folder, model)
    env = without_secrets(os.environ) | {"HOME": str(folder), "SCRIPTED_KEY": "none", "PI_OFFLINE": "1"}
    provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "none"}
    models = [{"id": "scripted", "contextWindow": 10_000_000}]
    _write(folder / ".pi/agent/models.json", json.dumps({"providers": {"local": provider | {"models": models}}}))
    _write(folder / ".codex/config.toml", CODEX_CONFIG.format(url=model.url))
    programs, [port] = INSTALLS / "node_modules/.bin", free_ports(1)
    script = [
        str(PYDANTIC_AI / "bin/python"),
        str(Path(__file__).with_name("pydantic_ai_agent.py")),
        model.url,
        str(port),
    ]
    vamp("service", "start")
    server = [
        find_program("temporal"),
        "server",
        "start-dev",
        "--port",
        str(port),
        "--headless",
        "-f",
        folder / "peer.db",
    ]
    with subprocess.Popen(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as temporal:
        try:
            wait_for((folder / "peer.db").exists)
            yield (
                vamp,
                [
                    Agent(
                        "vamp",
                        [EXECUTABLE, "run", "--sandbox", "os"],
                        vamp.env,
                        ("execute_command", "command"),
                        ("read_file", "path"),
                    ),
                    Agent(
                        "pi",
                        [str(programs / "pi"), "--model", "local/scripted", "-p"],
                        env,
                        ("bash", "command"),
                        ("read", "path"),
                    ),
                    Agent(
                        "Codex CLI",
                        [str(programs / "codex"), "exec", "-s", "danger-full-access"],
                        env,
                        ("exec_command", "cmd"),
                    ),
                    Agent("pydantic-ai", script, env, ("shell", "command")),
                ],
            )
        finally:
            temporal.kill()
            stop_service(vamp.home.root)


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


def in_dialect(reply: Reply, request: Received, number: int) -> Reply | Raw:
    """Codex CLI speaks only the Responses API."""
    if not request.path.endswith("/responses"):
        return reply
    calls = [
        {"type": "function_call", "call_id": f"call_{number}_{index}", "name": name, "arguments": json.dumps(args)}
        for index, (name, args) in enumerate(reply.calls)
    ]
    text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    events = [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        *({"type": "response.output_item.done", "item": item} for item in calls or [text]),
        {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
    ]
    return Raw("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode())


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
