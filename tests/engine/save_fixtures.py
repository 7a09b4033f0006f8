"""Saves real histories and session files, which every later release must open.

    uv run python -m tests.engine.save_fixtures FOLDER [life] [long] [race] [schedule]

Run it for a release that changes a workflow or an event. VAMP_UNDER_TEST names another `vamp` to make them with.
Never change or remove what an earlier one saved.
"""

import gzip
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.driver import Vamp, model_entry, run, stop_service
from tests.support.faults import with_temporal
from tests.support.waiting import wait_for
from tests.worker.unattended.support import git
from vamp.scripted import Reply, ScriptedModel, call, error
from vamp.settings.service.keys import key_file

SAVED = Path(__file__).with_name("saved")


def live_a_life(vamp):
    """Every kind of step, ending at a pending approval on a second branch."""
    plan, todos = (
        call("submit_plan", plan="1. Write it"),
        [{"id": "1", "description": "Write it", "status": "completed"}],
    )
    reads = Reply(calls=[("read_file", {"path": "a.txt"}), ("list_dir", {})])
    answers = iter(
        [
            *(plan, call("write_file", path="a.txt", content="a\n"), error(503, "Unavailable"), reads),
            *(run("sleep 0.4"), call("write_update_todos", todos=todos), Reply("Written. " * 200)),
            *(call("spawn_agent", task="Look around."), Reply("Nothing here."), Reply("Looked.")),
            *(Reply("A summary."), run("sleep 600"), run("rm -rf build; echo cleaned")),
        ]
    )
    vamp.model.script = lambda _: next(answers)
    session = vamp.detach("Write a file.", "--plan", "--until", "true")
    vamp.wait_for(session, "interrupt_request")
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    vamp("run", "Look around.", "--resume", session)
    for command in (["compact", "--keep", 1], ["undo"], ["redo"], ["send", "Wait."]):
        vamp(command[0], session, *command[1:])
    vamp.wait_for(session, "assistant_message", 9)
    for command in (["stop"], ["fork", "--at", 2], ["send", "Clean up."]):
        vamp(command[0], session, *command[1:])
    vamp.wait_for(session, "interrupt_request", 2)
    return [session]


def work_long(vamp):
    """A turn that continues as new."""
    vamp.model.play(*(run(f"echo {step}") for step in range(165)), "Done.")
    vamp.turn("Count.")
    return []


def race(vamp):
    vamp.configure(models=dict.fromkeys(("main", "other"), model_entry(vamp.model)))
    vamp.model.play(run("touch fixed"), "Fixed.")
    vamp("race", "Fix it.", "--models", "main,other", "--until", "ls fixed", "--first")
    return []


def run_on_schedule(vamp):
    vamp.model.play(run("touch tidied"), "Tidied.")
    vamp("schedule", "run", vamp("schedule", "add", "0 0 1 1 *", "Tidy up.").stdout.strip())
    return []


STORIES = {"life": live_a_life, "long": work_long, "race": race, "schedule": run_on_schedule}


async def histories(client):
    runs = [run async for run in client.list_workflows("WorkflowType IN ('Session', 'Race', 'ScheduledRun')")]
    if any(run.workflow_type != "Session" and not run.close_time for run in runs):
        return None
    return [(run, await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()) for run in runs]


def main(name, *stories):
    (folder := SAVED / name).mkdir()
    with tempfile.TemporaryDirectory(prefix="vamp-", dir="/tmp") as scratch, ScriptedModel() as model:
        (workspace := Path(scratch, "project")).mkdir()
        git(workspace, "init", "-q")
        git(workspace, "commit", "-qm", "Start", "--allow-empty")
        vamp = Vamp(Path(scratch, "home"), workspace, model)
        try:
            for story in stories or STORIES:
                for session in STORIES[story](vamp):
                    shutil.copy(vamp.home.session_file(session), folder)
            for each, history in wait_for(lambda: with_temporal(vamp, histories)):
                file = folder / f"{each.workflow_type}-{each.run_id}.json.gz"
                file.write_bytes(gzip.compress(history.to_json().encode(), mtime=0))
            shutil.copy(key_file(vamp.home), folder)  # it seals nothing but these histories
        finally:
            stop_service(vamp.home.root)


if __name__ == "__main__":
    main(*sys.argv[1:])
