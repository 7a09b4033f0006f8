"""A renewal of the cache on the real service. `tests/activities/models/test_caching.py` has the rules."""

import asyncio
import json
import time

import pytest
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from tests.doubles.billing import BilledMessages
from tests.support.driver import assert_whole, data_of
from tests.support.faults import history_of
from vamp.client import new_id
from vamp.scripted import Reply, call
from vamp.settings.service.keys import payload_keys
from vamp.worker.codec import Seal, data_converter
from vamp.workflows.session import SessionWorkflow


async def test_a_durable_timer_renews_the_cache_while_an_approval_waits(vamp):
    def script(request):
        return Reply("Done.") if request.step else call("write_file", path="new.txt", content="new\n")

    with BilledMessages(time.time, script) as provider:
        vamp.configure(models={"main": provider.entry()})
        first, session = vamp.detach("Write it.", "--ask"), new_id()
        vamp.wait_for(first, "interrupt_request")
        events = vamp.events(first)
        vamp("stop", first)
        data_of(events, "assistant_message")[0]["cache"] |= {"every": 1, "renewals": 2}  # a copy with shorter minutes
        lines = (json.dumps(event | {"sessionId": session}) + "\n" for event in events)
        vamp.home.session_file(session).write_text("".join(lines))
        vamp("run", "Go on.", "--resume", session, "--ask", "--detach")
        vamp.wait_for(session, "billed")
        vamp("approve", session)
        assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    assert_whole(events := vamp.events(session))
    renewal = provider.charges[1]
    assert (renewal.renewal, renewal.cached, provider.refusals) == (True, provider.charges[0].prompt, [])
    assert data_of(events, "billed")[0]["usage"]["cost"] == pytest.approx(renewal.cost)
    converter = data_converter(Seal(vamp.home, payload_keys(vamp.home)))
    replayer = Replayer(
        workflows=[SessionWorkflow], workflow_runner=UnsandboxedWorkflowRunner(), data_converter=converter
    )
    await replayer.replay_workflow(await asyncio.to_thread(history_of, vamp, session))
