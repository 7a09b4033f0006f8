from temporalio.api.enums.v1 import EventType

from tests.support.driver import assert_whole, data_of, run
from tests.support.faults import with_temporal
from vamp.scripted import Reply
from vamp.worker.workflows import Workflows


def test_a_long_turn_rolls_over_and_loses_no_message(vamp, model):
    hints = [f"hint {number}" for number in range(15)]

    def script(request):
        heard = sum(message["role"] == "user" for message in request.body["messages"])
        return Reply("Done.") if request.step >= 250 and heard > len(hints) else run(f"echo {request.step}")

    model.script, model.keep = script, False
    session = vamp.detach("work", "--max-steps", 100_000)
    for hint in hints:
        vamp("send", session, hint)
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    events = vamp.events(session)
    assert_whole(events)
    assert [message["content"] for message in data_of(events, "user_message")] == ["work", *hints]

    async def histories(client):
        workflows = Workflows(client, "")
        runs = await workflows.runs(session)
        return [await client.get_workflow_handle(id, run_id=run).fetch_history() for id, run in runs]

    runs = with_temporal(vamp, histories)
    assert any(run.events[-1].event_type == EventType.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW for run in runs)
    assert max(len(run.events) for run in runs) < 1_200
