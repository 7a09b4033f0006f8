"""Edits as a step makes them."""

from vamp.activities.tools.lsp.edits import after_edit, before_edit, last_problems


async def change(session, path, text):
    """None deletes the file."""
    await before_edit(session.languages, [path])
    path.unlink() if text is None else path.write_text(text)
    after_edit(session.languages, [path])


async def edit(session, path, text):
    """What the model would hear if its turn ended with this edit."""
    await change(session, path, text)
    return (await last_problems(session.languages)).splitlines()
