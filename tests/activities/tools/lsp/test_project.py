"""What reaches across a project: all uses, a rename, and the diagnostics of a turn."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.calls import record, use
from tests.support.driver import data_of
from vamp.activities.tools.builtin.diagnostics import TOOL as DIAGNOSTICS
from vamp.activities.tools.builtin.find_references import TOOL as REFERENCES
from vamp.activities.tools.builtin.rename_symbol import TOOL as RENAME
from vamp.activities.tools.lsp.renaming import TextEdit, edited
from vamp.protocol.events import TurnEnd, UserMessage
from vamp.scripted import call

# A test file, and a project file that leaves it out.
OUTSIDE = {
    "python": {
        "check.py": "from lib import greet\r\ngreet('é')\r\n",
        "pyrightconfig.json": '{"include": ["lib.py", "main.py"]}',
    },
    "typescript": {
        "check.ts": 'import { greet } from "./lib";\r\ngreet("é");\r\n',
        "tsconfig.json": '{"files": ["main.ts"]}',
    },
    "c": {"check.c": '#include "lib.h"\r\nint f(void) { return greet("é"); }\r\n', "compile_commands.json": "[]"},
}


@pytest.mark.parametrize("language", OUTSIDE)
async def test_uses_and_a_rename_reach_files_outside_the_project(session, workspace, project, language):
    sample, (check, text) = project(language), next(iter(OUTSIDE[language].items()))
    for name, content in OUTSIDE[language].items():
        (workspace / name).write_bytes(content.encode())
    place = {"path": sample.library, "line": sample.defined, "symbol": "greet"}
    found = (await use(session, REFERENCES, **place)).content.splitlines()
    assert {line.partition(":")[0] for line in found} == {sample.library, sample.caller, check}
    await use(session, RENAME, **place, to="welcome")
    assert (workspace / check).read_bytes() == text.replace("greet", "welcome").encode()
    expected = sample.files[sample.caller].replace("greet", "welcome").replace('welcome"', 'greet"')
    assert (workspace / sample.caller).read_text() == expected


@given(*[st.text("a😀é\udc80") for _ in range(3)], st.sampled_from(["\n", "\r\n", "\r"]))
def test_an_edit_changes_only_its_range(above, before, after, end):
    column = len(before.encode("utf-16-le", "surrogatepass")) // 2
    edit = TextEdit((1, column), (1, column + 3), "new")
    assert edited(f"{above}{end}{before}old{after}{end}", [edit]) == f"{above}{end}{before}new{after}{end}"


async def test_diagnostics_without_a_path_follow_the_turn(session, workspace, project):
    project("python")
    (workspace / "unrelated.py").write_text("print(old_fault)\n")
    await record(session, TurnEnd(outcome="done"), UserMessage(content="Go on."))
    assert "changed no source file" in (await use(session, DIAGNOSTICS)).content
    (workspace / "lib.py").write_text("def welcome(): ...\n")
    error, checked, *_ = (await use(session, DIAGNOSTICS)).content.splitlines()
    assert (
        error.startswith("main.py:1: error: ")
        and checked.startswith("[Checked lib.py, ")
        and "unrelated" not in checked
    )


def test_a_rename_is_one_diff_to_approve_and_one_thing_to_undo(vamp, model, workspace, project):
    sample = project("go")
    model.play(call("rename_symbol", path="main.go", line=3, symbol="greet", to="welcome"), "Done.")
    session = vamp.detach("Go", "--ask")
    diff = vamp.wait_for(session, "interrupt_request")["payload"]["diff"]
    assert "+func welcome" in diff and 'greet", welcome("x")' in diff
    assert {name: (workspace / name).read_text() for name in sample.files} == sample.files
    vamp("approve", session)
    assert vamp.wait_for(session, "turn_end")["outcome"] == "done"
    assert data_of(vamp.events(session), "tool_result")[0]["content"] == "Renamed in lib.go (1), main.go (1)."
    assert "func welcome" in (workspace / "lib.go").read_text()
    vamp("undo", session)
    assert {name: (workspace / name).read_text() for name in sample.files} == sample.files
