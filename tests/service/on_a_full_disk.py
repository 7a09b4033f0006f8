"""Run by `test_full_disk.py` in a mount namespace of its own, where it can put VAMP_HOME on a small tmpfs."""

import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.driver import Vamp, assert_whole, data_of, run, stop_service
from tests.support.faults import held_command
from tests.support.waiting import PATIENCE, wait_for
from tests.worker.unattended.support import play_by, task_of
from vamp.scripted import ScriptedModel
from vamp.settings.disk import DISK_FULL


@contextmanager
def filled(disk):
    with suppress(OSError), open(disk / "ballast", "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


def hears_of_it(client):
    assert DISK_FULL in iter(lambda: client.stderr.readline().strip() or client.poll(), 1), client.args


def ends_well(client):
    printed = client.communicate(timeout=PATIENCE)
    assert client.returncode == 0, printed
    return printed[0]


def try_it(vamp, model, disk):
    held = held_command(vamp.cwd)
    ending = run(f"echo before; {held.script}; seq 20000; touch survived; exit 7")
    play_by(model, task_of, command=[ending, "Ended."], approval=[run("rm -rf build"), "Removed."], new=["Hello."])
    with filled(disk):
        hears_of_it(following := vamp.popen("run", "command"))  # no service runs yet
    held.wait_until_running()
    waiting = vamp.detach("approval")
    vamp.wait_for(waiting, "interrupt_request")
    [session] = {row["id"] for row in vamp.json("sessions")} - {waiting}
    with filled(disk):
        held.release()
        wait_for((vamp.cwd / "survived").exists)
        clients = [vamp.popen("run", "new"), vamp.popen("approve", waiting)]
        for client in (*clients, following):
            hears_of_it(client)
        assert "still full" in vamp("gc", status=1).stderr
    answers = [ends_well(each).split()[-1] for each in (*clients, following)]
    assert answers == ["Hello.", "build", "Ended."], answers
    assert vamp.wait_for(waiting, "turn_end")["outcome"] == "done"
    [result] = data_of(vamp.events(session), "tool_result")
    assert all(words in result["content"] for words in ("before", "VAMP_HOME was full", "Exit code 7")), result
    assert held.runs == 1
    for each in (session, waiting):
        assert_whole(vamp.events(each))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (disk := folder / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=True)
    with ScriptedModel() as model:
        vamp = Vamp(disk / "home", folder / "workspace", model)
        vamp.env["XDG_DATA_HOME"] = str(folder / "data")
        try:
            try_it(vamp, model, disk)
        finally:
            stop_service(vamp.home.root)
            vamp.close()
