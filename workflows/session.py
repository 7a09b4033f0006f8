"""The workflow of one branch of a session."""

import asyncio
from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from vamp.protocol.signals import Answer, Configure, Envelope, Errand, Message, Refusal, Stop, Wake
from vamp.protocol.steps import ERRAND, WORKFLOW, Record, RunErrand, Start
from vamp.workflows.branch import Branch
from vamp.workflows.cache import keep_cache
from vamp.workflows.turn import take_step


@workflow.defn(name=WORKFLOW)
class SessionWorkflow:
    @workflow.init
    def __init__(self, start: Start | None) -> None:
        self.branch = Branch(start or Start(session=""))

    @workflow.run
    async def run(self, start: Start | None) -> None:
        if start is None or start.workflow_id != workflow.info().workflow_id:
            return  # unsealed, or copied from another workflow
        branch = self.branch
        while start.state is None and (await branch.do(Record(), "read the log")).more:
            pass
        for trigger in start.triggers:
            branch.triggers.start(trigger)
        branch.triggers.follow(branch.state, branch.wanted)
        keeping = asyncio.create_task(keep_cache(branch))
        try:
            while not branch.history_is_long():
                if branch.state.turn:
                    await take_step(branch, branch.state.turn)
                else:
                    await between_turns(branch)
                branch.triggers.follow(branch.state, branch.wanted)
        finally:
            keeping.cancel()
        workflow.continue_as_new(branch.carry_over())

    @workflow.signal(dynamic=True)
    def receive(self, name: str, args: Sequence[RawValue]) -> None:
        """Signals are named by their kind for the web UI's sake. Only the sealed payload counts."""
        for argument in args:
            envelope = workflow.payload_converter().from_payload(argument.payload, Envelope)
            if envelope and envelope.signal.session == self.branch.session:
                self.branch.inbox.put(envelope.signal)

    @workflow.update(name=ERRAND, unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON)
    async def run_errand(self, envelope: Envelope | None) -> Refusal | None:
        """If the run ends first, the service asks the next one."""
        assert envelope
        errand, inbox = envelope.signal, self.branch.inbox
        inbox.put(errand)
        await workflow.wait_condition(lambda: errand.id not in inbox.signals)
        return self.branch.refusals.pop(errand.id, None)

    @run_errand.validator
    def check_errand(self, envelope: Envelope | None) -> None:
        if not (envelope and envelope.signal.session == self.branch.session and isinstance(envelope.signal, Errand)):
            raise ApplicationError("This is no errand of this session")


async def between_turns(branch: Branch) -> None:
    await branch.wait(lambda: bool(branch.inbox))
    match signal := branch.inbox.oldest():
        case None:
            pass
        case Message() | Configure():
            await branch.accept(signal)
        case Answer() | Stop() | Wake():  # for a turn that has ended
            branch.inbox.remove(signal)
        case _:
            outcome = await branch.do(RunErrand(errand=signal), signal.kind, slow=True)
            if outcome.refusal:
                branch.refusals[signal.id] = outcome.refusal
            if not outcome.behind:
                branch.inbox.remove(signal)
