import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from temporalio.client import ScheduleOverlapPolicy

from tests.support.driver import KEY, data_of, run
from tests.support.faults import kill, with_temporal
from tests.support.waiting import wait_for
from tests.worker.unattended.support import Held, git, lose_everything, worktrees
from vamp.protocol.errors import UsageError
from vamp.protocol.schedules import checked_cron, next_time
from vamp.scripted import Reply

NOW = datetime(2027, 1, 2, tzinfo=UTC)


@pytest.fixture
def add(vamp, repository):
    def add(*flags, cron=None):
        cron = cron or f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"  # never during the test
        return vamp("schedule", "add", cron, "Tidy up", "--timezone", "UTC", *flags).stdout.strip()

    yield add
    for row in vamp.json("schedule", "list"):
        vamp("schedule", "remove", row["id"])


def finished_runs(vamp):
    runs = vamp.json("schedule", "list")[0]["runs"]
    return runs if all(run["status"] != "running" for run in runs) else []


def in_temporal(vamp, id, use):
    return with_temporal(vamp, lambda client: use(client.get_schedule_handle(f"schedule-{id}")), owner=False)


def backdate(vamp, id, days):
    file = vamp.home.root / "schedules" / f"{id}.json"
    created = (datetime.now(UTC) - timedelta(days=days)).isoformat()
    file.write_text(json.dumps(json.loads(file.read_text()) | {"created": created}))


def test_a_run_survives_a_kill_never_overlaps_and_leaves_a_branch(vamp, model, add, repository):
    last = Held(Reply("Tidied."))
    replies = [lambda: run("echo tidy >> answer.txt"), lambda: run("rm -rf answer.txt"), last]
    model.script = lambda request: replies[request.step]()
    id = add()
    client = vamp.popen("schedule", "run", id[:13])
    last.wait_until_asked()
    assert "don't overlap" in vamp("schedule", "run", id, status=1).stderr
    kill(vamp, "worker", "temporal")
    last.go.set()
    answer, progress = client.communicate()
    [done] = finished_runs(vamp)
    assert (client.returncode, answer.strip(), done["status"]) == (0, "Tidied.", "done")
    assert done["branch"] in progress
    assert git(repository, "show", f"{done['branch']}:answer.txt") == "wrong\ntidy"
    assert git(repository, "log", "--format=%s", done["branch"]).splitlines() == ["Tidy up", "Start"]
    assert [each["status"] for each in data_of(vamp.events(done["session"]), "tool_result")] == ["success", "denied"]
    assert (git(repository, "status", "--porcelain"), worktrees(repository)) == ("", [])
    assert not any(KEY.encode() in file.read_bytes() for file in vamp.home.root.rglob("*") if file.is_file())


def test_a_schedule_outlives_the_database_catches_up_once_and_obeys_no_outsider(vamp, model, add, repository):
    id = add()
    lose_everything(vamp)
    backdate(vamp, id, days=5)
    key = vamp.env.pop("SCRIPTED_KEY")  # as after a reboot
    vamp("service", "start")
    wait_for(lambda: any(each["status"] == "waiting" for each in vamp.json("sessions")), "the run to want a key")
    vamp.env["SCRIPTED_KEY"] = key
    vamp("service", "start")
    [caught_up] = wait_for(lambda: finished_runs(vamp), "the missed run")
    assert (caught_up["status"], caught_up["branch"], git(repository, "branch")) == ("done", None, "* main")

    async def trigger(client):
        schedule = client.get_schedule_handle(f"schedule-{id}")
        before = (await schedule.describe()).info.num_actions
        await schedule.trigger(overlap=ScheduleOverlapPolicy.ALLOW_ALL)
        while (info := (await schedule.describe()).info).num_actions == before:
            await asyncio.sleep(0.02)
        return info.recent_actions[-1].action.workflow_id

    triggered = with_temporal(vamp, trigger, owner=False)
    with_temporal(vamp, lambda client: client.get_workflow_handle(triggered).result())
    assert (len(finished_runs(vamp)), len(model.requests)) == (1, 1)


@pytest.mark.parametrize("cron", ["30 3 13 * FRI", "*/20 9-17 * * 1-5", "0 0 * * 7"])
def test_temporal_rings_when_cron_would_in_the_users_time_zone(vamp, add, cron):
    vamp.env["TZ"] = "Asia/Kathmandu"
    id = vamp("schedule", "add", cron, "Tidy up").stdout.strip()
    times = in_temporal(vamp, id, lambda schedule: schedule.describe()).info.next_action_times
    assert len(times) > 4
    assert times[1:] == [next_time(cron, "Asia/Kathmandu", time) for time in times[:-1]]


def test_bad_input_adds_nothing(vamp, repository, tmp_path):
    assert "not in a git repository" in vamp("schedule", "add", "@daily", "x", cwd=tmp_path, status=2).stderr
    assert "bad hour" in vamp("schedule", "add", "0 25 * * *", "x", status=2).stderr
    assert "Nobody is there" in vamp("schedule", "add", "@daily", "x", "--ask", status=2).stderr
    assert "No schedule" in vamp("schedule", "remove", "zz", status=2).stderr
    assert vamp.json("schedule", "list") == []


def test_a_damaged_definition_is_named_and_spares_the_others(vamp, add):
    id = add()
    whole = json.loads((vamp.home.root / "schedules" / f"{id}.json").read_text())
    (damaged := vamp.home.root / "schedules" / "other.json").write_text(json.dumps(whole | {"cron": "soon"}))
    listed = vamp("schedule", "list")
    damaged.unlink()
    assert id[:13] in listed.stdout
    assert "other.json is ignored" in listed.stderr


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("0 3 * *", "UTC", "4 fields"),
        ("* * * * * *", "UTC", "6 fields"),
        ("0 0 30 2 *", "UTC", "day-of-month"),
        ("*/0 * * * *", "UTC", "bad minute"),
        ("0 0 L * *", "UTC", "not supported"),
        ("@daily", "Mars/Olympus", "no time zone"),
        ("@daily", "../x", "no time zone"),
    ],
)
def test_a_bad_line_is_named(cron, zone, cause):
    with pytest.raises(UsageError, match=cause):
        checked_cron(cron, zone, NOW)


@given(st.lists(st.text("0123*/-,LW#?", min_size=1, max_size=3) | st.just("*"), min_size=4, max_size=6))
def test_a_line_is_refused_or_has_a_next_time(fields):
    try:
        cron = checked_cron(" ".join(fields), "Europe/Paris", NOW)
    except UsageError:
        return
    assert next_time(cron, "Europe/Paris", NOW) > NOW


def test_a_night_on_which_the_clocks_change_has_one_run():
    skipped = next_time("30 2 * * *", "Europe/Paris", datetime(2027, 3, 27, 12, tzinfo=UTC))
    doubled = next_time("30 2 * * *", "Europe/Paris", datetime(2027, 10, 30, 12, tzinfo=UTC))
    assert (skipped.day, doubled.day) == (28, 31)
    for ended in (doubled + timedelta(minutes=1), doubled + timedelta(minutes=45)):
        assert next_time("30 2 * * *", "Europe/Paris", ended).day == 1
