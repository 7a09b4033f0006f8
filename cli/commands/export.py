import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from vamp.cli.arguments import SessionId
from vamp.cli.commands import connect
from vamp.cli.output import tell


def export(
    session: SessionId,
    format: Annotated[
        Literal["md", "html", "jsonl"] | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Default: as the file's name ends, or md."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", dir_okay=False, help="Default: stdout.")
    ] = None,
) -> None:
    """Write a session as markdown, as one HTML page, or as JSONL with all its branches and images."""
    import html

    from vamp.cli.exports import WRITERS
    from vamp.cli.masking import mask_for
    from vamp.client.stored import Stored

    write = WRITERS.get(format or (output.suffix[1:].lower() if output else ""), WRITERS["md"])
    id = (client := connect()).stored.find(session)
    options = Stored(client.home).tree(id).state.options  # the writer names any damage
    folders = {options.cwd, options.project or options.cwd, *options.add_dirs}
    mask = mask_for(
        client.home, folders, html.escape, partial(html.escape, quote=False), lambda text: json.dumps(text)[1:-1]
    )
    content = mask(write(client.home, id).encode())
    if output:
        output.write_bytes(content)
        tell(f"Wrote {output}.")
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
