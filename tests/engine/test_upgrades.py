"""What earlier releases stored still opens. `save_fixtures.py` saves it."""

import gzip
import json
import shutil

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from tests.engine.save_fixtures import SAVED
from tests.support.driver import assert_whole, data_of, said
from vamp.records.sessions import parse_events
from vamp.settings.home import Home
from vamp.settings.service.keys import payload_keys
from vamp.worker.codec import Seal, data_converter
from vamp.workflows.batch import RaceWorkflow, ScheduledRunWorkflow
from vamp.workflows.session import SessionWorkflow


def history_in(file):
    saved = json.loads(gzip.decompress(file.read_bytes()))
    start = saved["events"][0]["workflowExecutionStartedEventAttributes"]
    return WorkflowHistory.from_json(start["workflowId"], saved)


@pytest.mark.parametrize("file", sorted(SAVED.glob("*/*.json.gz")), ids=lambda file: file.name)
async def test_a_saved_history_replays(file):
    home = Home(file.parent)
    replayer = Replayer(
        workflows=[SessionWorkflow, RaceWorkflow, ScheduledRunWorkflow],
        workflow_runner=UnsandboxedWorkflowRunner(),
        data_converter=data_converter(Seal(home, payload_keys(home))),
    )
    result = await replayer.replay_workflow(history_in(file))
    assert result.replay_failure is None


@pytest.mark.parametrize("file", sorted(SAVED.glob("*/*.jsonl")), ids=lambda file: file.parent.name)
def test_a_saved_session_opens_whole_and_its_approval_goes_on(vamp, model, file):
    saved, session = file.read_bytes(), file.stem
    assert len(parse_events(saved)) == saved.count(b"\n")
    vamp.home.sessions.mkdir(exist_ok=True)
    shutil.copy(file, vamp.home.sessions)
    assert [branch["current"] for branch in vamp.json("branches", session)] == [False, True]
    assert session in [approval["session"] for approval in vamp.json("approvals")]
    vamp("run", "And then?", "--resume", session, "--detach")  # its folder is gone, so it moves here
    vamp("approve", session)
    assert vamp.wait_for(session, "turn_end", 4)["outcome"] == "done"
    assert vamp.home.session_file(session).read_bytes().startswith(saved)
    assert_whole(vamp.events(session))
    assert data_of(vamp.events(session), "tool_result")[-1]["content"] == "cleaned"
    assert all(words in said(model.requests[-1]) for words in ("Write a file.", "Clean up.", "And then?"))


def test_types_and_fields_of_a_later_release_are_skipped(vamp):
    session = vamp.turn("hello")[0]["sessionId"]
    events = vamp.events(session)
    later = events[-1] | {"type": "dream", "uuid": "u", "parentUuid": events[-1]["uuid"], "seq": len(events) + 1}
    copy = "01900000-0000-7000-8000-000000000001"
    lines = (json.dumps(event | {"sessionId": copy, "mood": "new"}) + "\n" for event in (*events, later))
    vamp.home.session_file(copy).write_text("".join(lines))
    assert "hello" in vamp("show", copy).stdout
    assert vamp("run", "again", "--resume", copy).stdout.strip() == "Done."
