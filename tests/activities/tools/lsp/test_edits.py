import asyncio

import pytest

from tests.activities.tools.lsp.editing import change, edit
from tests.support.calls import use
from vamp.activities.tools.builtin.diagnostics import TOOL as DIAGNOSTICS
from vamp.activities.tools.lsp.dependents import dependents
from vamp.activities.tools.lsp.edits import forget_edits, last_problems, new_problems

LIBRARY = """# A note.
from base import shared

class Shape:
    def area(self):
        total = 1
        return total

def close():
    return 2
"""
USERS = {
    "area.py": "def of(shape): return shape.area()",
    "closer.py": "from lib import close",
    "passed.py": "from lib import shared",
    "stranger.py": "total = open('note').close()",
}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("A note", "Another", []),
        ("return 2", "return None", ["closer.py"]),
        ("    return 2", "    print()\n    return 2", ["closer.py"]),
        ("total = 1", "total = 3", []),
        ("area(self)", "area(self, unit)", ["area.py"]),
        ("def close", "def shut", ["closer.py", "stranger.py"]),
        ("import shared", "import other", ["passed.py"]),
    ],
)
async def test_dependents_follow_from_what_the_edit_touches(session, workspace, old, new, expected):
    for name, text in (USERS | {"lib.py": LIBRARY.replace(old, new)}).items():
        (workspace / name).write_text(text)
    found = await dependents(session.workspace, workspace, {workspace / "lib.py": LIBRARY})
    assert [path.name for path in found] == expected


async def checked(session):
    await asyncio.wait([review.check for review in session.languages.reviews.values()])


async def test_each_new_error_is_told_once_and_only_while_it_is_true(session, workspace, project):
    project("python")
    library, caller, user = workspace / "lib.py", workspace / "main.py", workspace / "user.py"
    whole, clean = library.read_text(), caller.read_text()
    user.write_text("from lib import greet\nprint(old_fault)\ngreet('x')\n")
    await use(session, DIAGNOSTICS, path="main.py")

    await change(session, library, whole.replace("name: str", "name: str, loud: bool"))
    assert new_problems(session.languages) == ""
    await checked(session)
    told = new_problems(session.languages).splitlines()[1:]
    assert [line.partition(": error: ")[0] for line in told] == ["main.py:3", "user.py:3"]
    assert new_problems(session.languages) == "" == await last_problems(session.languages)
    library.write_text(whole)

    for mend in (change, lambda _, path, text: asyncio.to_thread(path.write_text, text)):  # an edit, and a command
        await change(session, caller, clean + "print(missing)\n")
        await checked(session)
        await mend(session, caller, clean)
        assert new_problems(session.languages) == "" == await last_problems(session.languages)

    assert (await edit(session, workspace / "new.py", "print(missing)\n"))[1].startswith("new.py:1: error: ")
    forget_edits(session.host.language_servers, session.id)
    told = (await edit(session, library, None))[1:]
    assert [line.partition(": error: ")[0] for line in told] == ["main.py:1", "user.py:1"]
