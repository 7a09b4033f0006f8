"""How much the results of one reply may hold together, so that the next request fits the model's context."""

from contextlib import suppress

from vamp.activities.base.results import MOST_OUTPUT
from vamp.activities.models.compaction import ASSUMED_WINDOW
from vamp.activities.models.conversation import BYTES_A_TOKEN
from vamp.activities.steps.model import model_chain
from vamp.activities.steps.session import Session
from vamp.protocol import events as e
from vamp.protocol.errors import VampError

ONE_RESULT = MOST_OUTPUT * 6 // 5  # characters. Tools cap themselves; hooks and notes may add a little
LEAST_RESULT = 300  # what a call that has had an effect may say in any case
SHARE = 0.2  # of the window, however full it is: a compaction keeps that much of the newest step
FILLED = "this reply's results fill the context"


def room_for_result(session: Session) -> int:
    """The characters that are left for the next result. Zero or less, once those before it have taken all."""
    used, reply = 0, None
    for event in reversed(session.events):
        if isinstance(reply := event.data, e.AssistantMessage):
            break
        used += len(reply.content.encode()) if isinstance(reply, e.ToolResult) else 0
    if not (used and isinstance(reply, e.AssistantMessage)):
        return ONE_RESULT
    window, free = ASSUMED_WINDOW, 0.0
    with suppress(VampError):  # the next model call reports it
        window = min(model.context_window or ASSUMED_WINDOW for model in model_chain(session))
        free = window * session.config.compaction.threshold - reply.usage.input_tokens - reply.usage.output_tokens
    return min(ONE_RESULT, max(ONE_RESULT, int(max(window * SHARE, free / 2) * BYTES_A_TOKEN)) - used)
