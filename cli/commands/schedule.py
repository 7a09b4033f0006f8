from typing import Annotated, Any

import typer

from vamp.cli.arguments import Json, for_typer, with_flags
from vamp.cli.flags import JsonEvents
from vamp.cli.output import say, say_json, tell
from vamp.cli.service import Service, new_id
from vamp.protocol.errors import VampError

app = typer.Typer(help="Recurring tasks. Each run leaves a git branch to review.", no_args_is_help=True)

ScheduleId = Annotated[str, typer.Argument(metavar="ID", help="A schedule's id, or the start of it.")]


@app.command()
@with_flags
def add(
    flags: dict[str, Any],
    cron: Annotated[str, typer.Argument(metavar="CRON", help='When, in quotes: "0 3 * * *", or @daily.')],
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The task.")],
    until: Annotated[str | None, typer.Option(metavar="CMD", help="Keep working until this command passes.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="NAME", help="Such as Europe/Paris. Default: yours.")] = None,
) -> None:
    """Run a task on this repository at set times, and print the schedule's id. What would ask is denied."""
    from vamp.cli.schedules import own_timezone, rows, short_time

    service, id, flags = Service(), new_id(), flags | {"until": until}
    zone = timezone or own_timezone()
    for notice in service.call("add_schedule", id=id, cron=cron, timezone=zone, prompt=prompt, flags=flags):
        tell(notice)
    say(id)
    when = next(row["next"] for row in rows(service.home) if row["id"] == id) or ""
    tell(f"First run: {short_time(when)} ({zone}). `vamp service install` keeps it going after a reboot.")


@app.command("list")
def list_(json: Json = False) -> None:
    """List schedules, with their next time and their latest runs."""
    from vamp.cli.schedules import lines, rows

    service = Service()
    found = rows(service.home)
    if json:
        say_json(found)
    elif found:
        say("\n\n".join("\n".join(lines(row)) for row in found))
    else:
        tell('There are no schedules. Add one: vamp schedule add "0 3 * * *" "fix what the linter finds".')
    if found and not service.files.supervised():
        tell("The service is not running, so no run will start. `vamp service start` starts it.")


@app.command()
@for_typer
def run(
    schedule: ScheduleId,
    json: JsonEvents = False,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Print the session's id, and return.")] = False,
) -> None:
    """Start a run now, and follow it."""
    from vamp.cli.chat import Chat
    from vamp.cli.turn import follow_latest_turn

    service = Service()
    begun = service.call("run_schedule", schedule=schedule)
    session = begun["attempts"][0]["session"]
    if detach:
        return say(session)
    status = follow_latest_turn(Chat.resume(session, service=service, move=False), json=json)
    ended = service.call("await_run", run=begun["id"])
    if ended["problem"]:
        raise VampError(ended["problem"])
    tell(f"The changes are on the branch {ended['branch']}" if ended["commit"] else "No file changed.")
    raise typer.Exit(status)


@app.command()
def remove(schedule: ScheduleId) -> None:
    """Remove a schedule. Its branches and sessions stay, and a run that is under way goes on."""
    from vamp.records.batches import find_schedule, read_schedules

    service = Service()
    id = find_schedule(read_schedules(service.home), schedule).id
    service.call("remove_schedule", schedule=id)
    say(f"Removed schedule {id}")
