"""The workflow of one branch of a session."""

from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from vamp.protocol.signals import Configure, Envelope, Errand, Message
from vamp.protocol.steps import WORKFLOW, Record, RunErrand, Start
from vamp.workflows.branch import Branch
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
        while not branch.history_is_long():
            if branch.state.turn:
                await take_step(branch, branch.state.turn)
            else:
                await between_turns(branch)
            branch.triggers.follow(branch.state, branch.wanted)
        workflow.continue_as_new(branch.carry_over())

    @workflow.signal(dynamic=True)
    def receive(self, name: str, args: Sequence[RawValue]) -> None:
        """Signals are named by their kind for the web UI's sake. Only the sealed payload counts."""
        for argument in args:
            envelope = workflow.payload_converter().from_payload(argument.payload, Envelope)
            if envelope and envelope.signal.session == self.branch.session:
                self.branch.inbox.put(envelope.signal)


async def between_turns(branch: Branch) -> None:
    await branch.wait(lambda: bool(branch.inbox))
    signal = branch.inbox.oldest()
    if isinstance(signal, Message | Configure):
        await branch.accept(signal)
    elif signal:
        if isinstance(signal, Errand) and (await branch.do(RunErrand(errand=signal), signal.kind, slow=True)).behind:
            return
        branch.inbox.remove(signal)  # an answer or a stop is for a turn that has ended
