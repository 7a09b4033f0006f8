"""A home that is copied or restored does nothing until it is told to."""

import asyncio
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.driver import Vamp, data_of, run, stop_service
from tests.support.faults import EVERYTHING, held_command, kill, with_temporal
from tests.support.waiting import wait_for
from tests.worker.unattended.support import Held, git, play_by, task_of, worktrees
from vamp.activities.steps.hold import Hold
from vamp.records.origin import ON_HOLD, Origin, claim
from vamp.scripted import Reply
from vamp.settings.home import Home


def copy(source, target):
    subprocess.run(["cp", "-a", f"{source}/.", target], check=True)


def test_only_a_copy_or_a_restore_is_taken_for_one(tmp_path):
    home, backup, moved = (Home(tmp_path / name) for name in ("home", "backup", "moved"))
    assert not Origin.read(home).is_copy  # a new home, or that of a release which kept no record
    claim(home, {})
    while (tmp_path / "clock").touch() or (
        tmp_path / "clock"
    ).stat().st_ctime_ns <= home.root.stat().st_ctime_ns + 10**7:
        pass
    copy(home.root, backup.root)
    assert Origin.read(backup).is_copy and not Origin.read(home).is_copy
    home.root.rename(moved.root)
    assert not Origin.read(moved).is_copy
    claim(moved, {})
    copy(backup.root, moved.root)  # over what is there
    assert Origin.read(moved).is_copy


async def test_a_hold_outlasts_the_service_and_a_family_is_released_together(tmp_path):
    claim(original := Home(tmp_path / "original"), {})
    (original.root / "origin/record.json").write_text("torn")
    Hold(original).begin(lambda: {"parent": "parent", "child": "parent", "other": "other"})
    (hold := Hold(original)).begin(pytest.fail)
    waiting = asyncio.create_task(hold.wait("parent"))
    await asyncio.sleep(0)
    assert not waiting.done()
    hold.release("child")
    await waiting
    assert Origin.read(original) == (False, {"other": "other"})


def test_a_backup_from_the_middle_of_work_repeats_nothing_until_it_is_told_to(own_vamp, model, workspace, tmp_path):
    vamp, held, racing = own_vamp, held_command(workspace), Held(Reply("Raced."))
    git(workspace, "init", "-q")
    git(workspace, "commit", "-qm", "Start", "--allow-empty")
    thinking = Held(run("echo once >> effects"))
    scripts = {"one": [run(held.script), "Done."], "two": [thinking, "Done."], "three": [thinking, "Done."]}
    play_by(model, task_of, race=[racing], timed=["Ran."], **scripts)
    one, two, three = map(vamp.detach, scripts)
    race = vamp("race", "race", "--models", "main,main", "--detach").stdout.strip()
    cron = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"
    schedule = vamp("schedule", "add", cron, "timed", "--timezone", "UTC").stdout.strip()
    held.wait_until_running()
    wait_for(lambda: len(model.requests) == 5)
    kill(vamp, *EVERYTHING)
    copy(vamp.home.root, tmp_path / "backup")
    for each in (thinking, racing):
        each.go.set()
    held.release()

    backup = Vamp(tmp_path / "backup", workspace, model)
    file = backup.home.root / "schedules" / f"{schedule}.json"
    overdue = {"created": (datetime.now(UTC) - timedelta(days=3)).isoformat()}
    file.write_text(json.dumps(json.loads(file.read_text()) | overdue))
    try:
        listed = backup("sessions", "--json")
        assert {row["status"] for row in json.loads(listed.stdout)} == {"waiting"} and ON_HOLD in listed.stderr
        assert backup("service", "start").stderr.count(ON_HOLD) == 1
        with_temporal(backup, lambda client: client.get_schedule_handle(f"schedule-{schedule}").trigger())
        assert ON_HOLD in backup.popen("attach", two).stderr.readline()
        backup("stop", three)
        assert backup("run", "go on", "--resume", one).stdout == "Done.\n"
        assert "outcome is unknown" in data_of(backup.events(one), "tool_result")[0]["content"] and held.runs == 1
        assert [task_of(request) for request in model.requests[5:]] == ["one"]
        assert not (workspace / "effects").exists() and len(worktrees(workspace)) == 2
        assert backup.json("schedule", "list")[0]["runs"] == []

        backup("service", "resume")
        assert backup.wait_for(two, "turn_end")["outcome"] == "done"
        assert (workspace / "effects").read_text() == "once\n"
        wait_for(lambda: {"race", "timed"} <= {task_of(request) for request in model.requests[5:]})
        assert backup("race", "--resume", race, "--discard").stderr.count(ON_HOLD) == 0
    finally:
        stop_service(backup.home.root)
        backup.close()
