import errno
import os
import plistlib
import resource
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.driver import KEY, assert_whole, run
from tests.support.faults import held_command
from tests.support.waiting import wait_for
from vamp.client.login_unit import install_unit
from vamp.settings.home import Home
from vamp.settings.service.processes import service_processes


def test_a_short_storm_of_kills_loses_and_repeats_nothing():
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "benchmarks.faults", "--kills", "8", "--moves", "3"]
    storm = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert storm.returncode == 0, storm.stdout + storm.stderr
    assert "lost turns: 0" in storm.stdout


def test_the_worker_runs_in_the_foreground_until_it_is_interrupted(own_vamp):
    worker = own_vamp.popen("worker")
    assert any("ready" in line for line in iter(worker.stderr.readline, ""))
    assert own_vamp("run", "hello").stdout.strip() == "Done."
    assert own_vamp.service["pids"]["supervisor"] == worker.pid
    for process in service_processes(own_vamp.home):
        assert KEY not in str([process.environ(), process.cmdline()])
    report = own_vamp("doctor", status=None).stdout
    assert "ok    model    openai/scripted" in report
    private = [own_vamp.home.root, *own_vamp.home.sessions.iterdir(), *(own_vamp.home.root / "temporal").iterdir()]
    assert not [path for path in private if path.stat().st_mode & 0o077]
    worker.send_signal(signal.SIGINT)
    assert worker.wait() == 0
    assert not service_processes(own_vamp.home)


def test_a_bad_configuration_is_one_line_and_leaves_nothing_running(own_vamp):
    own_vamp.home.config.write_text("sandbox:\n  timout: 3\n")
    [line] = own_vamp("run", "hello", status=2).stderr.strip().splitlines()[-1:]
    assert all(word in line for word in ("config.yaml", "timout", "timeout"))
    wait_for(lambda: not service_processes(own_vamp.home))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_log_that_cannot_grow_is_reported_at_once_and_work_goes_on_later(vamp, model, workspace):
    """A limit on file size fails a write halfway, as a full disk does."""
    held = held_command(workspace)
    model.play(run(f"{held.script}; seq 2000"), "Done.")
    client = vamp.popen("run", "work")
    held.wait_until_running()
    file = vamp.home.session_file(vamp.json("sessions")[0]["id"])
    before, worker = file.read_bytes(), psutil.Process(vamp.service["pids"]["worker"])
    worker.rlimit(resource.RLIMIT_FSIZE, (len(before) + 500, resource.RLIM_INFINITY))
    try:
        held.release()
        assert any(os.strerror(errno.EFBIG) in line for line in iter(client.stderr.readline, ""))
    finally:
        worker.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert client.communicate()[0].strip() == "Done."
    assert_whole(vamp.events(file.stem))
    assert held.runs == 1


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_the_login_unit_names_the_home_and_holds_no_key(tmp_path, monkeypatch, platform):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr("shutil.which", lambda name, **_: "/bin/true" if name == "temporal" else None)
    home = Home(tmp_path / "100% $mine")
    said = install_unit(home, platform, {"PATH": "/bin", "OPENAI_API_KEY": KEY})
    [unit] = [*tmp_path.glob(".config/systemd/user/*.service"), *tmp_path.glob("Library/LaunchAgents/*.plist")]
    assert str(unit) in said
    assert KEY not in unit.read_text()
    if platform == "darwin":
        assert plistlib.loads(unit.read_bytes())["ProgramArguments"][-2:] == [str(home.root), "--foreground"]
    else:
        assert '/100%% $$mine" "--foreground"' in unit.read_text()
