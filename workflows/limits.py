"""When a turn has gone on for long enough."""

from vamp.protocol.events import Reminder
from vamp.protocol.options import Options
from vamp.protocol.parts import Spent
from vamp.protocol.state import Turn

MOST_COMPACTIONS = 2  # with no reply in between
REPEATS_TO_WARN = 3
REPEATS_TO_STOP = 5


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


def stuck(turn: Turn) -> str | None:
    if turn.warned and turn.repeats >= REPEATS_TO_STOP:
        return f"The model repeated the same failing call {turn.repeats} times. Resume with a hint, or another model."
    return None


def repetition_warning(turn: Turn) -> Reminder | None:
    if turn.warned or turn.repeats < REPEATS_TO_WARN:
        return None
    return Reminder(
        source="repetition",
        content=f"You have repeated the same failing call {turn.repeats} times. It will fail again, and repeating it "
        "will end the turn. Read the error and try something else, or tell the user what is in the way.",
    )
