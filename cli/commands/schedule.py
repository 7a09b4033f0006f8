from typing import Annotated

import typer

from vamp.cli.arguments import Json, JsonEvents
from vamp.cli.arguments.flags import with_flags
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json, tell
from vamp.cli.plain.turn import follow_latest_turn
from vamp.cli.render.schedules import lines, rows, short_time
from vamp.client import new_id
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.flags import Flags
from vamp.protocol.schedules import AddSchedule, AwaitRun, RemoveSchedule, RunSchedule

app = typer.Typer(help="Recurring tasks. Each run leaves a git branch to review.", no_args_is_help=True)

ScheduleId = Annotated[str, typer.Argument(metavar="ID", help="A schedule's id, or the start of it.")]


@app.command()
@with_flags
def add(
    flags: Flags,
    cron: Annotated[str, typer.Argument(metavar="CRON", help='When, in quotes: "0 3 * * *", or @daily.')],
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The task.")],
    until: Annotated[str | None, typer.Option(metavar="CMD", help="Keep working until this command passes.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="NAME", help="Such as Europe/Paris. Default: yours.")] = None,
) -> None:
    """Run a task on this repository at set times, and print the schedule's id. What would ask is denied."""
    service, id, flags = connect(), new_id(), flags if until is None else flags | {"until": until}
    zone = timezone or _own_timezone()
    for notice in service.call(AddSchedule(id=id, cron=cron, timezone=zone, prompt=prompt, flags=flags)):
        tell(notice)
    say(id)
    when = (
        next(row["next"] for row in rows(service.stored.schedules(), service.stored.batches()) if row["id"] == id) or ""
    )
    tell(f"First run: {short_time(when)} ({zone}). `vamp service install` keeps it going after a reboot.")


@app.command("list")
def list_(json: Json = False) -> None:
    """List schedules, with their next time and their latest runs."""
    service = connect()
    found = rows(service.stored.schedules(), service.stored.batches())
    if json:
        say_json(found)
    elif found:
        say("\n\n".join("\n".join(lines(row)) for row in found))
    else:
        tell('There are no schedules. Add one: vamp schedule add "0 3 * * *" "fix what the linter finds".')
    if found and not service.files.supervised():
        tell("The service is not running, so no run will start. `vamp service start` starts it.")


@app.command()
def run(
    schedule: ScheduleId,
    json: JsonEvents = False,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Print the session's id, and return.")] = False,
) -> None:
    """Start a run now, and follow it."""
    service = connect()
    begun = service.call(RunSchedule(schedule=schedule))
    id = begun.attempts[0].session
    if detach:
        return say(id)
    status = follow_latest_turn(service.resume(id), json=json)
    ended = service.call(AwaitRun(run=begun.id))
    if ended.problem:
        raise VampError(ended.problem)
    tell(f"The changes are on the branch {ended.branch}" if ended.commit else "No file changed.")
    raise typer.Exit(status)


@app.command()
def remove(schedule: ScheduleId) -> None:
    """Remove a schedule. Its branches and sessions stay, and a run that is under way goes on."""
    service = connect()
    id = service.stored.schedule(schedule).id
    service.call(RemoveSchedule(schedule=id))
    say(f"Removed schedule {id}")


def _own_timezone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except LookupError, ValueError, OSError:
        raise UsageError("Could not tell your time zone. Name it, as in --timezone Europe/Paris.") from None
