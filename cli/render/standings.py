"""A race as a table."""

from rich.console import Group
from rich.table import Table
from rich.text import Text

from vamp.cli.render.text import count, line
from vamp.cli.render.usage import dollars, tokens
from vamp.protocol.races import Standing, Standings

COLOURS = {"done": "green", "failed": "red", "limit": "yellow", "waiting": "yellow", "stopped": "dim"}
CHECKS = {True: Text("passed", "green"), False: Text("failed", "red"), None: Text("-", "dim")}


def label(attempt: Standing) -> str:
    return f"{attempt.number} ({line(attempt.model, 60)})"


def table(standings: Standings) -> Group:
    grid = Table("#", "Model", "Status", "Check", "Steps", "Cost", "Changes", box=None, pad_edge=False)
    for each in standings.attempts:
        spent = each.spent
        grid.add_row(
            str(each.number),
            Text(line(each.model, 60)),
            Text(each.status, COLOURS.get(each.status, "")),
            CHECKS[each.passed],
            str(spent.steps),
            f"{tokens(spent.input_tokens + spent.output_tokens)} tokens" if spent.cost is None else dollars(spent.cost),
            f"{count(each.files, 'file')} +{each.added} -{each.removed}" if each.files else "none",
        )
    length = 600 if standings.over else 100
    notes = (Text(f"{each.number}: {line(each.detail, length)}", "dim") for each in standings.attempts if each.detail)
    return Group(grid, *notes)
