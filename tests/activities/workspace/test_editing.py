import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.activities.workspace.support import contents, killed_at, put
from tests.support.calls import new_call, record
from vamp.activities.base.results import ToolError
from vamp.activities.steps.tools import run_tool
from vamp.activities.tools.builtin import apply_search_replace, delete_file, write_file
from vamp.activities.workspace.files import disk, transaction
from vamp.activities.workspace.files.diffs import diff
from vamp.activities.workspace.files.replacing import replace
from vamp.activities.workspace.files.text import Text
from vamp.protocol.events import AssistantMessage, InterruptRequest, InterruptResponse, UserMessage
from vamp.protocol.parts import ToolCall
from vamp.settings.secrets.mask import Mask


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\nc\r\n", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\rb\rc", b"x\ry\rz\rc"),
        (b"top\r\na\nb\nc\r\n", b"top\r\nx\ny\nz\nc\r\n"),
        (b"# caf\xe9\na\nb", b"# caf\xe9\nx\ny\nz"),
        (b"\xef\xbb\xbfa\nb\n", b"\xef\xbb\xbfx\ny\nz\n"),
        (b"\xc3\xa9 \x81\xff\na\nb\n", b"\xc3\xa9 \x81\xff\nx\ny\nz\n"),
        *(("\ufeffé\r\na\r\nb".encode(e), "\ufeffé\r\nx\r\ny\r\nz".encode(e)) for e in ("utf-16-le", "utf-16-be")),
    ],
)
async def test_an_edit_keeps_encoding_line_ends_and_mode(tool, workspace, before, after):
    put(workspace, {"f": before})
    (workspace / "f").chmod(0o751)
    output = await tool("apply_search_replace", path="f", search="a\nb", replace="x\ny\nz")
    assert (workspace / "f").read_bytes() == after
    assert (workspace / "f").stat().st_mode & 0o777 == 0o751
    assert "+y\n" in output.details.diff


async def test_new_text_takes_the_files_encoding(tool, workspace):
    put(workspace, {"f": b"# caf\xe9\r\nx = 1\r\n", ".editorconfig": "[f]\ncharset = latin1\n"})
    await tool("write_file", path="f", content="# crème\nseñor\n", overwrite=True)
    assert (workspace / "f").read_bytes() == b"# cr\xe8me\r\nse\xf1or\r\n"
    with pytest.raises(ToolError, match="has no '日'"):
        await tool("apply_search_replace", path="f", search="crème", replace="日")


async def test_a_search_must_match_once(tool, workspace):
    put(workspace, files := {"f": "x = 1\ndef total(items):\n    return sum(items)\nx = 1\n"})
    with pytest.raises(ToolError, match="lines 1, 4"):
        await tool("apply_search_replace", path="f", search="x = 1", replace="y")
    with pytest.raises(ToolError, match=r"closest lines:\n2\tdef total\(items\):\n3\t    return"):
        await tool("apply_search_replace", path="f", search="def total(item):\n  return sum(item)", replace="y")
    assert contents(workspace) == files
    await tool("apply_search_replace", path="f", search="x = 1", replace=r"\1", replace_all=True)
    assert contents(workspace)["f"].count("\\1\n") == 2


async def test_links_inside_are_written_through_and_deleted_as_links(tool, workspace):
    put(workspace, {"real": "old"})
    (workspace / "link").symlink_to("real")
    await tool("write_file", path="link", content="new", overwrite=True)
    assert (workspace / "link").is_symlink()
    await tool("delete_file", path="link")
    assert contents(workspace) == {"real": "new"}


@pytest.mark.parametrize("path", ["../outside/f", "out/f", "out/new", "dangling", "a/../../outside/f", "\0"])
async def test_no_path_leaves_the_workspace(tool, workspace, path):
    put(outside := workspace.parent / "outside", {"f": "kept"})
    (workspace / "out").symlink_to(outside)
    (workspace / "dangling").symlink_to(outside / "new")
    for name, args in [("read_file", {}), ("list_dir", {}), ("write_file", {"content": "", "overwrite": True})]:
        with pytest.raises(ToolError, match=r"outside the workspace|not a valid path"):
            await tool(name, path=path, **args)
    assert contents(outside) == {"f": "kept"}


async def test_an_added_folder_is_usable(tool, session, workspace):
    (other := workspace.parent / "other").mkdir()
    session.options.add_dirs = [str(other)]
    await tool("write_file", path="../other/a/b", content="x")
    assert contents(other) == {"a/b": "x"}


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", ".git/config", "nested/.git", ".GIT/config"])
async def test_git_s_files_are_protected(tool, path):
    with pytest.raises(ToolError, match="protected"):
        await tool("write_file", path=path, content="x")


async def test_what_the_user_saved_is_not_overwritten(tool, workspace):
    put(workspace, {"f": "one\n"})
    with pytest.raises(ToolError, match="exists"):
        await tool("write_file", path="f", content="mine")
    await tool("read_file", path="f")
    put(workspace, {"f": "one\ntheirs\n"})
    await tool("apply_search_replace", path="f", search="one", replace="two")
    with pytest.raises(ToolError, match="Read it again"):
        await tool("write_file", path="f", content="mine", overwrite=True)
    with pytest.raises(ToolError, match="Read it again"):
        await tool("delete_file", path="f")
    await tool("read_file", path="f")
    await tool("write_file", path="f", content="mine", overwrite=True)
    await tool("write_file", path="f", content="again", overwrite=True)
    assert contents(workspace) == {"f": "again"}


async def test_a_save_during_an_approval_is_not_overwritten(session, workspace):
    put(workspace, {"f": "old"})
    call, args = (await new_call(session)), write_file.Args(path="f", content="mine", overwrite=True)
    assert "-old" in (await write_file.TOOL.intent(args, call)).diff
    put(workspace, {"f": "theirs"})
    with pytest.raises(ToolError, match="Read it again"):
        await write_file.TOOL.run(args, call)


async def test_a_save_while_the_draft_is_written_is_not_overwritten(tool, workspace, monkeypatch):
    def write_and_save(*args):
        disk.write_draft(*args)
        put(workspace, {"f": "old, and theirs"})

    put(workspace, {"f": "old"})
    monkeypatch.setattr(transaction, "write_draft", write_and_save)
    with pytest.raises(ToolError, match="changed during the edit"):
        await tool("apply_search_replace", path="f", search="old", replace="mine")
    assert contents(workspace) == {"f": "old, and theirs"}


@pytest.mark.parametrize("swapped", ["folder", "folder/f"])
async def test_a_link_put_on_the_way_after_the_check_is_not_followed(session, workspace, swapped):
    put(outside := workspace.parent / "outside", {"folder/f": "kept"})
    call, args = await new_call(session), write_file.Args(path="folder/f", content="mine", overwrite=True)
    paths = write_file.TOOL._paths(args, call)
    (workspace / swapped).parent.mkdir(exist_ok=True)
    (workspace / swapped).symlink_to(outside / swapped)
    with pytest.raises(OSError):
        disk.open_file(paths["folder/f"])
    with suppress(ToolError, OSError):
        write_file.TOOL._apply(args, call, paths, Mask([]))
    assert contents(outside) == {"folder/f": "kept"}


async def test_an_approval_holds_only_for_the_diff_that_was_shown(session, workspace):
    async def attempt():
        session.state = session.log.tree.state
        session.options.policy = "ask"
        turn = session.state.turn
        return (await run_tool(session, turn, turn.calls[0].operation)).question

    async def approve(question):
        await record(session, InterruptRequest(id=question.diff, kind=question.kind, payload=question))
        await record(session, InterruptResponse(id=question.diff, kind=question.kind, approved=True))

    put(workspace, {"f": "x\n"})
    args = {"path": "f", "search": "x", "replace": "y", "replace_all": True}
    asked = ToolCall(id="edit", name="apply_search_replace", args=args)
    await record(session, UserMessage(content="Go"), AssistantMessage(model="main", tool_calls=[asked]))
    await approve(await attempt())
    put(workspace, {"f": "x\nx = theirs\n"})
    again = await attempt()
    assert again and "+y = theirs" in again.diff
    assert contents(workspace) == {"f": "x\nx = theirs\n"}
    await approve(again)
    assert await attempt() is None
    assert contents(workspace) == {"f": "y\ny = theirs\n"}


async def test_stars_are_not_written_in_a_secret_s_place(tool, workspace):
    secret = "made-up-9f8e7d6c5b4a"
    put(workspace, {".env": f"API_KEY={secret}\n", "f": f"key = {secret}\nport = 1\n"})
    with pytest.raises(ToolError, match="stand for a secret"):
        await tool("write_file", path="f", content=f"key = {'*' * len(secret)}\nport = 2\n", overwrite=True)
    await tool("apply_search_replace", path="f", search="port = 1", replace="port = 2 * 1")
    assert contents(workspace)["f"] == f"key = {secret}\nport = 2 * 1\n"


async def test_a_read_only_file_is_not_edited(tool, workspace):
    put(workspace, {"f": "old"})
    (workspace / "f").chmod(0o444)
    with pytest.raises(ToolError, match="is read-only"):
        await tool("apply_search_replace", path="f", search="old", replace="new")


async def test_a_failing_edit_quotes_no_credential_file_before_the_gate(session, workspace):
    put(workspace, {".env": "KEY=secret"})
    args = apply_search_replace.Args(path=".env", search="KEY=x", replace="")
    assert (await apply_search_replace.TOOL.intent(args, (await new_call(session)))).reads == [workspace / ".env"]


async def test_a_question_about_a_credential_file_does_not_quote_it(session, workspace):
    put(workspace, {".env": "KEY=secret"})
    intent = await delete_file.TOOL.intent(delete_file.TOOL.parse({"path": ".env"}), (await new_call(session)))
    assert (intent.reads, intent.diff) == ([workspace / ".env"], None)


EDITS = [
    (apply_search_replace.TOOL, {"path": "f", "search": "a", "replace": "aa"}, {"f": "aa"}),
    (write_file.TOOL, {"path": "new/g", "content": "b"}, {"f": "a", "new/g": "b"}),
    (delete_file.TOOL, {"path": "f"}, {}),
]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("edit", "args", "expected"), EDITS)
async def test_an_edit_happens_once_wherever_a_kill_falls(session, workspace, edit, args, expected):
    args = edit.parse(args)
    for step in range(100):
        (workspace / "new/g").unlink(missing_ok=True)
        put(workspace, {"f": "a"})
        call = await new_call(session)
        killed = killed_at(step, lambda call=call: edit._apply(args, call, edit._paths(args, call), Mask([])))
        assert contents(workspace).get("f") in ("a", expected.get("f"))
        assert (await edit.run(args, call)).details.diff
        assert contents(workspace) == expected
        if not killed:
            break
    assert 5 < step < 99


async def test_a_retry_leaves_a_later_save_alone(session, workspace):
    put(workspace, {"f": "a"})
    edit, args, _ = EDITS[0]
    call = await new_call(session)
    first = await edit.run(edit.parse(args), call)
    put(workspace, {"f": "aa theirs"})
    assert await edit.run(edit.parse(args), call) == first
    assert contents(workspace) == {"f": "aa theirs"}


@given(st.binary(max_size=60), st.binary(max_size=60))
def test_bytes_outside_an_edit_never_change(head, tail):
    text = Text.of(head + b"<mark>" + tail)
    if text and text.body.count("<mark>") == 1:
        assert text.encode(replace(text.body, "<mark>", "new").body) == head + b"new" + tail


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "\f\n", "d"]), max_size=30).map("".join)


@settings(max_examples=50)
@given(LINES, LINES)
def test_git_can_apply_our_diffs(tmp_path_factory, old, new):
    put(folder := tmp_path_factory.mktemp("diff"), {"f": old})
    if old != new:
        subprocess.run(
            ["git", "apply", "-"], input=diff("f", old.encode(), new.encode()).encode(), cwd=folder, check=True
        )
    assert contents(folder) == {"f": new}
