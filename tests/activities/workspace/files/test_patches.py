import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.workspace.support import contents, killed_at, put
from tests.doubles import Responses
from tests.support.calls import new_call
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.apply_patch import TOOL
from vamp.activities.tools.registry import builtin_tools, resolve
from vamp.activities.workspace.files import transaction
from vamp.activities.workspace.files.diffs import diff
from vamp.activities.workspace.files.patch_format import parse
from vamp.activities.workspace.files.patching import patched
from vamp.protocol.parts import ToolCall
from vamp.scripted import call
from vamp.settings.secrets.mask import Mask


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def applied(body, hunks):
    return patched(body, parse(patch("*** Update File: f", hunks))[0].hunks)[0]


BEFORE = {"a": "1\n", "b": "x\r\ny\r\n", "gone": "1\n", "old": "1\n"}
AFTER = {"a": "1\n2\n", "b": "x\r\nz\r\n", "d/new": "n\n", "moved": "2\n"}
WHOLE = patch(
    *("*** Update File: a", "@@", " 1", "+2", "*** Add File: d/new", "+n", "*** Delete File: gone"),
    *("*** Update File: old", "*** Move to: moved", "-1", "+2", "", "*** Update File: b", "@@ x", "-y", "+z"),
)
TWINS = "def f():\n    a\ndef g():\n    a\n"


async def test_one_patch_is_one_question_and_one_effect(session, workspace):
    put(workspace, BEFORE)
    (workspace / "old").chmod(0o755)
    call, args = await new_call(session), TOOL.parse({"input": WHOLE})
    intent = await TOOL.intent(args, call)
    assert (intent.risk, len(intent.writes), intent.diff.count("\n+++ ")) == ("deletes gone", 6, 6)
    assert {("delete_file", workspace / "old"), ("apply_search_replace", workspace / "a")} <= {*intent.stands_for}
    assert contents(workspace) == BEFORE
    assert (await TOOL.run(args, call)).details.diff == intent.diff
    assert contents(workspace) == AFTER and os.access(workspace / "moved", os.X_OK)


@pytest.mark.parametrize(
    ("body", "hunks", "expected"),
    [
        (TWINS, "@@ def g():\n-    a\n+    b", "def f():\n    a\ndef g():\n    b\n"),
        (TWINS, "@@ def g\n def g():\n+    b", "def f():\n    a\ndef g():\n    b\n    a\n"),
        (TWINS, "@@\n-    a\n+    b\n@@\n-    a\n+    c", "def f():\n    b\ndef g():\n    c\n"),
        (TWINS, "@@\n-    a\n+    b\n*** End of File", "def f():\n    a\ndef g():\n    b\n"),
        (TWINS, "@@ def f():\n+    b", "def f():\n    b\n    a\ndef g():\n    a\n"),
        (TWINS, "@@ def g():\n-  a\n+  b\n+  c", "def f():\n    a\ndef g():\n    b\n    c\n"),
        ("A\n f\n  x\nB\n f\n  x\n", "@@ B\n@@  f\n-  x", "A\n f\n  x\nB\n f\n"),
        ("f\na\nb\nc\n", "@@ f\n-a\n@@ f\n-c", "f\nb\n"),
        ("a\nb\n", "@@\n-b\n+B\n@@\n-a\n+A", "A\nB\n"),
        ("a\n\nb", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c", "a\n\nc"),
        ("a\r\nb", "+c", "a\r\nb\r\nc"),
        ("", "+c", "c\n"),
        ("a\r\nb\nc\r\n", " a\n-b\n+B\n c", "a\r\nB\nc\r\n"),
        ("it’s\n*** End Patch\n", " it's\n *** End Patch\n+x", "it’s\n*** End Patch\nx\n"),
    ],
)
def test_where_a_hunk_goes(body, hunks, expected):
    assert applied(body, hunks) == expected


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", " a\n", "-\n"]), max_size=25).map("".join)


@given(LINES, LINES)
def test_a_diff_lands_rightly_or_is_called_ambiguous(old, new):
    if old != new:
        try:
            assert applied(old, diff("f", old.encode(), new.encode()).split("\n", 2)[2]) == new
        except ToolError as error:
            assert "fits at lines" in str(error)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["*** Update File: twins", "-    a"], "In twins: Hunk 1 fits at lines 2, 4"),
        (["*** Update File: twins", "-def h():"], "not found.*has 'f' at column 5, not 'h'"),
        (["*** Update File: twins", "@@ class X", "-    a"], "`class X`.*is not there"),
        (["*** Update File: twins", "stray"], "Line 6 of the patch"),
        (["*** Update File: twins", "*** Move to: a"], "which exists"),
        (["*** Update File: none", "-a"], "does not exist"),
        (["*** Delete File: none"], "does not exist"),
        (["*** Add File: twins", "+a"], "It exists"),
        (["*** Add File: ../out", "+a"], "outside the workspace"),
        (["*** Add File: .git/config", "+a"], "protected"),
        (["*** Add File: n", "+a", "*** Add File: n/n", "+a"], "n"),
    ],
)
async def test_one_bad_part_changes_nothing(tool, workspace, lines, cause):
    put(workspace, files := {"a": "1\n", "twins": TWINS})
    with pytest.raises(ToolError, match=cause):
        await tool("apply_patch", patch=patch("*** Update File: a", "-1", "+2", *lines))
    with pytest.raises(ToolError, match="ends with"):
        await tool("apply_patch", patch=WHOLE[:40])
    assert contents(workspace) == files


async def test_a_credential_file_is_not_moved_or_shown_unasked(session, workspace):
    put(workspace, {".env": "KEY=secret\n", "a": "1\n"})
    args = TOOL.parse({"patch": patch("*** Update File: .env", "*** Move to: plain", "*** Update File: a", "+2")})
    intent = await TOOL.intent(args, await new_call(session))
    assert intent.reads == [workspace / ".env"] and "+2" in intent.diff and "secret" not in intent.diff


async def test_a_symlink_is_not_moved_as_a_file(tool, workspace):
    put(workspace, {"a": "1\n"})
    (workspace / "link").symlink_to("a")
    with pytest.raises(ToolError, match="is a symlink"):
        await tool("apply_patch", patch=patch("*** Update File: link", "*** Move to: b"))


async def test_taking_back_spares_a_file_saved_since(tool, workspace, monkeypatch):
    def current(path):
        if path.name == "b" and (workspace / "moved").exists():
            put(workspace, {"a": "theirs", "b": "theirs"})
        return real(path)

    real = transaction.current
    put(workspace, BEFORE)
    monkeypatch.setattr(transaction, "current", current)
    with pytest.raises(ToolError, match="taken back, except in a"):
        await tool("apply_patch", patch=WHOLE)
    assert contents(workspace) == BEFORE | {"a": "theirs", "b": "theirs"}


async def test_a_save_half_way_takes_the_rest_back(tool, workspace, monkeypatch):
    def current(path):
        if path.name == "b" and (workspace / "moved").exists():
            put(workspace, {"b": "theirs"})
        return real(path)

    real = transaction.current
    put(workspace, BEFORE)
    monkeypatch.setattr(transaction, "current", current)
    with pytest.raises(ToolError, match="b changed during the edit"):
        await tool("apply_patch", patch=WHOLE)
    assert contents(workspace) == BEFORE | {"b": "theirs"}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("saved", [{}, {"b": "theirs"}])
async def test_a_patch_is_whole_and_once_wherever_two_kills_fall(session, workspace, saved):
    args = TOOL.parse({"patch": WHOLE})
    for step in range(len(saved), 200, 3):
        for name in contents(workspace):
            (workspace / name).unlink()
        put(workspace, BEFORE)
        call = await new_call(session)

        def work(call=call):
            return TOOL._apply(args, call, TOOL._paths(args, call), Mask([]))

        if not killed_at(step, work):
            break
        killed_at(step % 7, work)
        done = contents(workspace)["b"] == AFTER["b"]
        put(workspace, saved)
        if saved and not done:
            with pytest.raises(ToolError, match="No file was changed"):
                work()
        else:
            assert work().details.diff
        assert contents(workspace) == (BEFORE if saved and not done else AFTER) | saved
    assert 20 < step < 190


@pytest.mark.parametrize(
    "head", ["apply_patch <<'EOF'", 'applypatch <<"EOF"', "cd 'd' && apply_patch << EOF", "cd d\napply_patch <<-EOF"]
)
async def test_a_here_document_is_a_patch(tool, workspace, head):
    def resolved(command):
        return resolve(builtin_tools(), ToolCall(id="1", name="execute_command", args={"command": command, "cwd": "c"}))

    command = f"{head}\n{patch('*** Add File: f', '+$HOME', '+EOF')}\nEOF\n"
    found, args = resolved(command)
    await tool(found.name, **args)
    assert contents(workspace) == {"c/d/f" if "cd" in head else "c/f": "$HOME\nEOF\n"}
    assert resolved(f"cat <<X\n{command}X")[0].name == "execute_command"
    with pytest.raises(ToolError, match="must be the whole command"):
        resolved(command + "make")


def test_only_openai_s_models_are_told_of_it_and_any_may_call_it(vamp, model, workspace):
    put(workspace, BEFORE)
    with Responses() as double:
        double.play(call("apply_patch", patch=WHOLE), "Done.")
        vamp.configure(models={"main": double.entry()})
        vamp("run", "--yes", "Go")
    first, second = (request.body for request in double.requests)
    kinds = {tool["name"]: tool["type"] for tool in first["tools"]}
    assert kinds["apply_patch"] == "custom" and "apply_search_replace" not in kinds
    assert [item["type"] for item in second["input"][-2:]] == ["custom_tool_call", "custom_tool_call_output"]
    assert contents(workspace) == AFTER and double.requests[0].size <= 12_000

    vamp.configure()
    command = f"apply_patch <<'EOF'\n{patch('*** Update File: a', '+3')}\nEOF"
    model.play(call("execute_command", command=command), "Done.")
    vamp("run", "Go")
    names = [tool["function"]["name"] for tool in model.requests[0].body["tools"]]
    assert "apply_search_replace" in names and "apply_patch" not in names
    assert contents(workspace)["a"] == "1\n2\n3\n"
