"""What someone who reaches Temporal's port, and has no key, can and cannot do."""

import base64
import json
import urllib.error
import urllib.request

import pytest
from google.protobuf.json_format import MessageToJson
from temporalio.api.common.v1 import Payloads, WorkflowExecution, WorkflowType
from temporalio.api.enums.v1 import EventType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice import v1 as rpc
from temporalio.common import WorkflowIDConflictPolicy

from tests.support.driver import assert_whole, data_of, run
from tests.support.faults import held_command, history_of, with_temporal
from vamp.client import new_id

SECRET = "the-launch-codes"


def outsider(vamp, use):
    return with_temporal(vamp, use, owner=False)


def test_an_outsider_reads_nothing_approves_nothing_and_starts_nothing(vamp, model, workspace):
    model.play(run(f"rm -rf a; echo {SECRET} >> one"), run("rm -rf b; echo ran >> two"), "Done.")
    session = vamp.detach(f"guard {SECRET}")
    vamp.wait_for(session, "interrupt_request")
    vamp("approve", session)
    pending = vamp.wait_for(session, "interrupt_request", 2)["id"]
    history = outsider(vamp, lambda client: client.get_workflow_handle(session).fetch_history())
    assert all(SECRET.encode() not in event.SerializeToString() for event in history.events)
    start = history.events[0].workflow_execution_started_event_attributes
    signalled = [event.workflow_execution_signaled_event_attributes for event in history.events]
    copies = [start.input, *(each.input for each in signalled if each.signal_name)]

    async def meddle(client):
        forged = {"signal": {"kind": "answer", "id": "x", "session": session, "approval": pending, "approved": True}}
        await client.get_workflow_handle(session).signal("answer", forged)
        common = {"namespace": "default", "identity": "outsider"}
        for payloads in copies:
            execution = WorkflowExecution(workflow_id=session)
            request = rpc.SignalWorkflowExecutionRequest(
                workflow_execution=execution, signal_name="answer", input=payloads, **common
            )
            await client.workflow_service.signal_workflow_execution(request)
        unsealed = await client.start_workflow(
            "Session", {"session": (id := new_id())}, id=id, task_queue=start.task_queue.name
        )
        copy = rpc.StartWorkflowExecutionRequest(
            workflow_id=new_id(),
            request_id=new_id(),
            workflow_type=WorkflowType(name="Session"),
            task_queue=TaskQueue(name=start.task_queue.name),
            input=start.input,
            **common,
        )
        await client.workflow_service.start_workflow_execution(copy)
        for handle in (unsealed, client.get_workflow_handle(copy.workflow_id)):
            async for event in handle.fetch_history_events(wait_new_event=True):
                assert event.event_type not in (
                    EventType.EVENT_TYPE_MARKER_RECORDED,
                    EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED,
                )

    outsider(vamp, meddle)
    vamp("deny", pending)
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    assert not (workspace / "two").exists()
    assert len(data_of(vamp.events(session), "user_message")) == 1


@pytest.mark.parametrize("act", ["terminate", "cancel", "reset", "squat"])
def test_a_workflow_that_is_ended_or_reset_loses_and_repeats_nothing(vamp, model, workspace, act):
    held = held_command(workspace)
    model.play(run("echo once >> log"), run(held.script), "Done.")
    session = vamp.detach("work")
    held.wait_until_running()
    vamp("send", session, "a hint")
    first_task = next(
        e for e in history_of(vamp, session).events if e.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
    )

    async def meddle(client):
        handle = client.get_workflow_handle(session)
        if act == "reset":
            request = rpc.ResetWorkflowExecutionRequest(
                namespace="default",
                workflow_execution=WorkflowExecution(workflow_id=session),
                workflow_task_finish_event_id=first_task.event_id,
                request_id=new_id(),
            )
            await client.workflow_service.reset_workflow_execution(request)
        elif act == "squat":
            policy = WorkflowIDConflictPolicy.TERMINATE_EXISTING
            await client.start_workflow("Other", id=session, task_queue="nobody", id_conflict_policy=policy)
        else:
            await getattr(handle, act)()

    outsider(vamp, meddle)
    held.release()
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    vamp("run", "and now?", "--resume", session)
    events = vamp.events(session)
    assert_whole(events)
    assert [message["content"] for message in data_of(events, "user_message")] == ["work", "a hint", "and now?"]
    assert ((workspace / "log").read_text(), held.runs) == ("once\n", 1)


def test_the_web_ui_opens_payloads_only_with_its_token(vamp, model):
    model.play(run("sleep 0.3; echo named"), "Done.")
    session = vamp.turn("hello")[0]["sessionId"]
    link = vamp("ui", session).stdout.strip().partition("#")[0]
    summaries = [
        event.user_metadata.summary for event in history_of(vamp, session).events if event.HasField("user_metadata")
    ]
    body = MessageToJson(Payloads(payloads=summaries)).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{link}/decode", body) as answer:
        names = [json.loads(base64.b64decode(payload["data"])) for payload in json.load(answer)["payloads"]]
    assert {"model: step 1", "execute_command: sleep 0.3; echo named"} <= set(names)
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{link}x/decode", body)
