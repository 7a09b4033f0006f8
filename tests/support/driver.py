"""Drives the `vamp` command as a user does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.waiting import PATIENCE, wait_for
from vamp.scripted import call
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles, without_secrets

KEY = "sk-scripted-3f9a1c77d2e84b60"
EXECUTABLE = os.environ.get("VAMP_UNDER_TEST") or str(Path(sys.executable).with_name("vamp"))


def user_env(home):
    """No real provider key gets in, so no test can reach a real model."""
    folders = {"VAMP_HOME": str(home), "XDG_DATA_HOME": f"{home}-data"}
    docker = {name: os.environ[name] for name in {"VAMP_SANDBOX_BASE"} & {*os.environ}}
    return without_secrets(os.environ) | docker | folders | {"SCRIPTED_KEY": KEY}


def model_entry(model, **fields):
    return {"model": "openai/scripted", "api_base": model.url, "api_key_env": "SCRIPTED_KEY"} | fields


def stop_service(home):
    subprocess.run([EXECUTABLE, "service", "stop"], env=user_env(home), capture_output=True, timeout=PATIENCE)


class Vamp:
    def __init__(self, home, cwd, model):
        self.home, self.cwd, self.model = Home(home), cwd, model
        self.env = user_env(home)
        self.processes = []
        self.configure()
        self._logged = len(self._service_log())

    def configure(self, **sections):
        self.home.create()
        self.home.config.write_text(
            yaml.safe_dump({"models": {"main": model_entry(self.model)}} | sections, sort_keys=False)
        )

    def __call__(self, *args, input="", status=0, cwd=None):
        """Runs a command to its end. `status=None` takes any."""
        done = subprocess.run(
            [EXECUTABLE, *map(str, args)],
            input=input,
            cwd=cwd or self.cwd,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE * 2,
        )
        assert status in (None, done.returncode), f"vamp {args} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def popen(self, *args, stdin=subprocess.DEVNULL):
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.processes.append(
            subprocess.Popen([EXECUTABLE, *map(str, args)], cwd=self.cwd, env=self.env, text=True, **pipes)
        )
        return self.processes[-1]

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def turn(self, prompt, *flags, status=0):
        """Runs one turn, and returns its events."""
        return [json.loads(line) for line in self("run", prompt, "--json", *flags, status=status).stdout.splitlines()]

    def detach(self, prompt, *flags):
        return self("run", prompt, "--detach", *flags).stdout.strip()

    def events(self, session):
        file = self.home.session_file(session)
        lines = file.read_bytes().splitlines(keepends=True) if file.exists() else []
        return [json.loads(line) for line in lines if line.endswith(b"\n")]

    def wait_for(self, session, type, count=1):
        """The data of the session's `count`th event of this type."""
        return wait_for(lambda: data_of(self.events(session), type)[count - 1 :], f"{type} number {count}")[0]

    @property
    def service(self):
        return ServiceFiles(self.home).read()

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
        self.assert_no_workflow_failed()

    def assert_no_workflow_failed(self):
        """For a user it starts again from the log, which would hide the bug from a test."""
        news = self._service_log()[self._logged :].decode(errors="replace")
        assert not re.search("A workflow failed|Nondeterminism", news), news

    def _service_log(self):
        log = ServiceFiles(self.home).log
        return log.read_bytes() if log.exists() else b""


def data_of(events, type):
    return [event["data"] for event in events if event["type"] == type]


def run(command, **args):
    """A scripted reply that runs a command."""
    return call("execute_command", command=command, **args)


def said(request):
    """What a request tells the model after the system prompt, as one text."""
    return json.dumps(request.body["messages"][1:], ensure_ascii=False)


def assert_whole(events):
    """No event is lost or doubled."""
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert len({event["uuid"] for event in events}) == len(events)
