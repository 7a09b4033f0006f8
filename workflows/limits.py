"""When a turn has gone on for long enough."""

from vamp.protocol.cycles import LAPS_TO_STOP, LAPS_TO_WARN
from vamp.protocol.events import Reminder
from vamp.protocol.failures import Failure
from vamp.protocol.options import Options
from vamp.protocol.parts import Spent
from vamp.protocol.state import Turn

MOST_SENT_BACK = 3
MOST_COMPACTIONS = 2  # with no reply in between
MOST_PAID_FAILURES = 3  # likewise


def reached(options: Options, turn: Turn, family: Spent) -> str | None:
    unmet = f" `{options.until}` has not passed." if options.until else ""
    if options.budget is not None and (family.cost or 0) >= options.budget:
        spent = f"${family.cost:.4g} of the ${options.budget:g} budget"
        return f"The session has spent {spent}.{unmet} Resume with a higher --budget."
    if options.max_steps is not None:
        if family.steps >= options.max_steps:
            limit = f"its limit of {options.max_steps} steps"
            return f"The session reached {limit}.{unmet} Resume it with a higher --max-steps, or with none."
    elif options.max_turn_steps is not None and turn.spent.steps >= options.max_turn_steps:
        return f"The turn reached its limit of {options.max_turn_steps} steps.{unmet} Resume the session to go on."
    return None


def may_go_back(options: Options, turn: Turn, spent: Spent | None) -> bool:
    """Whether a turn that has its answer can take another step, for errors in its edits."""
    return turn.sent_back < MOST_SENT_BACK and not (spent and reached(options, turn, spent))


def stuck(turn: Turn) -> str | None:
    if turn.cycles.warned and turn.cycles.laps >= LAPS_TO_STOP:
        did = f"did the same thing {turn.cycles.laps} times, with the same results"
        return f"The model {did}. Resume with a hint, or another model."
    return None


def repetition_warning(turn: Turn) -> Reminder | None:
    if turn.cycles.warned or turn.cycles.laps < LAPS_TO_WARN:
        return None
    return Reminder(
        source="repetition",
        content=f"You have done the same thing {turn.cycles.laps} times in a row, with the same results. Going on like "
        "this will end the turn. Try something else, or tell the user what is in the way. If you are waiting for "
        "something, start a background command that ends when it happens, and wait for that job.",
    )


def wasted(failure: Failure, turn: Turn) -> str | None:
    """A free failure can be tried for ever."""
    if failure.paid and turn.paid_failures + 1 >= MOST_PAID_FAILURES:
        calls = f"{turn.paid_failures + 1} model calls were billed and gave no reply"
        return f"{calls}. The last: {failure.reason.rstrip('.')}. Resume the session to try again."
    return None
