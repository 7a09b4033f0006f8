from typing import Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.arguments.flags import with_flags
from vamp.cli.commands import connect
from vamp.cli.output import say, tell
from vamp.cli.plain.piped import read_piped
from vamp.client import new_id
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags


@with_flags
def race(
    flags: Flags,
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The task.", show_default=False)] = "",
    models: Annotated[str, typer.Option(metavar="A,B", help="One attempt for each.", show_default=False)] = "",
    until: Annotated[str | None, typer.Option(metavar="CMD", help="The check that an attempt must pass.")] = None,
    first: Annotated[bool, typer.Option("--first", help="Apply the first attempt to pass, and stop the rest.")] = False,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Print the race's id, and return at once.")] = False,
    resume: Annotated[str | None, typer.Option("--resume", "-r", metavar="ID", help="Reopen this race.")] = None,
    diff: Annotated[int | None, typer.Option(metavar="N", help="With --resume: show an attempt's changes.")] = None,
    apply: Annotated[int | None, typer.Option(metavar="N", help="With --resume: take an attempt's changes.")] = None,
    discard: Annotated[bool, typer.Option("--discard", help="With --resume: stop, and take none.")] = False,
    listing: Annotated[bool, typer.Option("--list", "-l", help="List races, newest first.")] = False,
    json: Json = False,
) -> None:
    """Give one task to several models, each in a git worktree, and apply the attempt that you like best."""
    from vamp.cli.plain.race import Race, list_races
    from vamp.protocol.races import StartRace

    service, choices = connect(), [diff is not None, apply is not None, discard].count(True)
    if listing:
        list_races(service.stored.batches(), json=json)
        return
    if choices > 1 or (choices and resume is None):
        raise UsageError("Give --resume ID with one of --diff, --apply and --discard. `vamp race --list` has the ids.")
    if resume is not None:
        if prompt or models or until or first or detach or flags != {"policy": "default"}:
            raise UsageError("A race keeps the task and the flags that it began with. Give --resume without them.")
        id = service.stored.race(resume).id
    else:
        text = "\n\n".join(filter(None, ("" if prompt == "-" else prompt, read_piped())))
        names = [name.strip() for name in models.split(",") if name.strip()]
        id, flags = new_id(), flags if until is None else flags | {"until": until}
        for notice in service.call(StartRace(id=id, prompt=text, models=names, first=first, flags=flags)):
            tell(notice)
        if detach:
            say(id)
            return
    opened = Race(service, id)
    if diff is not None:
        opened.show_diff(diff)
    elif choices:
        opened.settle(apply)
    else:
        raise typer.Exit(opened.follow(json=json))
