"""Saves real histories and session files, which every later release must open.

    uv run python -m tests.engine.save_fixtures

Run it for a release that changes the workflow or an event. Never change or remove what an earlier one saved.
"""

import gzip
import shutil
import tempfile
from pathlib import Path

from tests.support.driver import Vamp, run, stop_service
from tests.support.faults import history_of
from vamp import __version__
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
    return session


def main():
    folder = SAVED / __version__
    folder.mkdir()
    with tempfile.TemporaryDirectory(prefix="vamp-", dir="/tmp") as scratch, ScriptedModel() as model:
        (workspace := Path(scratch, "project")).mkdir()
        vamp = Vamp(Path(scratch, "home"), workspace, model)
        try:
            session = live_a_life(vamp)
            [child] = {file.stem for file in vamp.home.sessions.glob("*.jsonl")} - {session}
            for workflow in (session, f"{session}/2", child):
                history = history_of(vamp, workflow).to_json().encode()
                (folder / f"{workflow.replace('/', '_')}.json.gz").write_bytes(gzip.compress(history, mtime=0))
            shutil.copy(vamp.home.session_file(session), folder)
            shutil.copy(key_file(vamp.home), folder)  # it seals nothing but these histories
        finally:
            stop_service(vamp.home.root)


if __name__ == "__main__":
    main()
