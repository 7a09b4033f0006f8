from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.output import say, tell

PICTURE_SIZE = 96, 32


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Save screenshots in this folder.")
    ] = None,
    gif: Annotated[bool, typer.Option("--gif", help="Save an animation too, by default in ./vamp-demo.")] = False,
) -> None:
    """Watch a scripted model fix a bug while the worker is killed. It needs no key, and leaves nothing behind."""
    from vamp.cli.demo.stage import staged_session
    from vamp.cli.demo.tour import Tour
    from vamp.cli.interactive import on_terminal
    from vamp.client.launch import install_temporal

    if folder := out or (Path("vamp-demo") if gif else None):
        folder.mkdir(parents=True, exist_ok=True)
    unseen = not on_terminal()
    with staged_session() as session:
        install_temporal(session.service.home)
        tour = Tour(session)
        tour.run(headless=unseen, size=PICTURE_SIZE if unseen else None)
    if tour.failure:
        raise tour.failure
    if not tour.verdict:
        raise typer.Exit(130)
    say(tour.film.text if unseen else tour.verdict)
    for file in tour.film.save(folder, gif=gif) if folder else []:
        tell(f"Wrote {file}.")
    tell("To use a real model, export its key and run `vamp` in a project.")
