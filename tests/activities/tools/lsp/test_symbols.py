import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.calls import record, use
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.diagnostics import TOOL as DIAGNOSTICS
from vamp.activities.tools.builtin.find_references import TOOL as REFERENCES
from vamp.activities.tools.builtin.go_to_definition import TOOL as DEFINITION
from vamp.activities.tools.lsp import watch
from vamp.activities.tools.lsp.problems import ERROR, Problem
from vamp.activities.tools.lsp.review import new_errors
from vamp.activities.tools.lsp.source import columns_of
from vamp.protocol.events import ToolResult
from vamp.settings.programs.language_servers import language_named

pytestmark = pytest.mark.usefixtures("no_servers")

# Each defines `area` on its first line, and uses it on its second.
DEFINITIONS = [
    ("py", "def area(): pass\nprint(area())"),
    ("py", "area, other = 1, 2\nprint(other.area)"),
    ("go", "package p; func (s S) area() {}\nvar x = s.area"),
    ("go", "package p; type area struct{}\nvar x area"),
    ("rs", "const area: u8 = 1;\nfn f() { g(area); }"),
    ("rs", "struct area;\nimpl area {}"),
    ("js", "export const area = () => 1;\narea();"),
    ("ts", "interface area {}\nlet x: area;"),
    ("tsx", "function area() {}\nconst x = <p>{area()}</p>;"),
    ("c", "#define area 1\nint x = area;"),
    ("c", "struct area { int x; };\nstruct area y;"),
    ("cpp", "int Shape::area() { return 1; }\nint x = Shape::area();"),
    ("java", "class A { int area() { return 1; }\nint x = area(); }"),
    ("cs", "class A { int area { get; }\nint F() => area; }"),
    ("rb", "def area; end\nputs area"),
    ("php", "<?php function area() {}\narea();"),
    ("kt", "fun area() = 1\nval x = area()"),
    ("lua", "function M.area() end\nM.area()"),
    ("zig", "fn area() void {}\nconst x = area();"),
]


async def places(session, tool, path, line, symbol="area"):
    *found, note = (await use(session, tool, path=path, line=line, symbol=symbol)).content.splitlines()
    assert "symbol index" in note
    return [":".join(each.split(":")[:2]) for each in found]


@pytest.mark.parametrize(("extension", "source"), DEFINITIONS)
async def test_the_index_tells_a_definition_from_a_use(session, workspace, extension, source):
    (workspace / (name := f"a.{extension}")).write_text(source)
    assert await places(session, DEFINITION, name, 2) == [f"{name}:1"]
    assert await places(session, REFERENCES, name, 1) == [f"{name}:1", f"{name}:2"]


async def test_the_index_follows_files_and_skips_what_is_not_code(session, workspace):
    (workspace / ".gitignore").write_text("built.py\n")
    (workspace / "built.py").write_text("def area(): pass\n")
    (workspace / "main.py").write_text('"😀 area"  # area\narea(areas)\n')
    (workspace / "other.py").write_text("def f():\n    area = 1\n")
    assert await places(session, DEFINITION, "main.py", 2) == ["No definition of `area` found."]
    (workspace / "lib.py").write_text("def area(): pass\n")
    assert await places(session, DEFINITION, "main.py", 2, "shapes.area()") == ["lib.py:1"]
    (workspace / "lib.py").rename(workspace / "moved.py")
    assert await places(session, REFERENCES, "main.py", 2) == ["main.py:2", "moved.py:1", "other.py:2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_files_as_people_save_them(session, workspace, encoding, end):
    (workspace / "lib.py").write_text("# Größe für alle Flächen\n\ndef größe(): pass\n", encoding, newline=end)
    (workspace / "MAIN.PY").write_text("größe()\n")
    assert await places(session, DEFINITION, "MAIN.PY", 1, "größe") == ["lib.py:3"]
    assert await places(session, REFERENCES, "lib.py", 3, "größe") == ["lib.py:3", "MAIN.PY:1"]


@pytest.mark.parametrize(
    ("path", "line", "symbol", "cause"),
    [
        ("a.py", 1, "area", "not on line 1. The nearest lines with it: 2, 3"),
        ("a.py", 0, "area", "not on line 0"),
        ("a.py", 99, "volume", "nowhere in the file"),
        ("a.py", 2, " ", "empty"),
        ("b.py", 1, "area", "No such file"),
        (".", 1, "area", "folder"),
        ("pipe.py", 1, "area", "pipe"),
        ("binary.py", 1, "area", "not text"),
        ("../a.py", 1, "area", "outside the workspace"),
    ],
)
async def test_bad_arguments_name_their_cause(session, workspace, path, line, symbol, cause):
    (workspace / "a.py").write_text("\narea = 1\narea\n")
    (workspace / "binary.py").write_bytes(b"\0\0\0\xff\x01" * 51)
    os.mkfifo(workspace / "pipe.py")
    with pytest.raises(ToolError, match=cause):
        await use(session, DEFINITION, path=path, line=line, symbol=symbol)


async def test_diagnostics_without_a_server_say_how_to_get_one(session, workspace):
    (workspace / "a.go").write_text("package p\n")
    with pytest.raises(ToolError, match="vamp lsp install go"):
        await use(session, DIAGNOSTICS, path="a.go")


async def test_a_large_tree_is_scanned_again_after_a_command_but_not_after_a_read(session, workspace, monkeypatch):
    monkeypatch.setattr(watch, "LARGE_TREE", 0)
    monkeypatch.setattr(watch, "QUIET_SECONDS", 600)
    (workspace / "a.py").touch()
    watching = watch.Watch(workspace, language_named("python"))
    assert await watching.changes(session.workspace, session.languages.era()) == {}
    (workspace / "a.py").rename(workspace / "b.py")
    moved = {workspace / "a.py": watch.DELETED, workspace / "b.py": watch.CREATED}
    for tool, changes in (("hover", {}), ("execute_command", moved)):
        await record(session, ToolResult(tool_call_id=tool, tool_name=tool, status="success", content=""))
        assert await watching.changes(session.workspace, session.languages.era()) == changes


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n")))
def test_columns_count_utf_16_units(before):
    line = f"{before} other.area + self.area"
    column = columns_of("self.area", line, 1)[0]
    assert line.encode("utf-16-le")[column * 2 :].decode("utf-16-le") == "area"


def errors_in(lines):
    return [Problem(number, ERROR, line.split()[0]) for number, line in enumerate(lines, 1)]


@given(st.lists(st.sampled_from(["x a", "x b", "y a"])), st.data())
def test_only_the_added_error_is_new(old, data):
    at = data.draw(st.integers(0, len(old)))
    new = [*old[:at], "x added", *old[at:]]
    assert new_errors(errors_in(old), "\n".join(old), errors_in(new), "\n".join(new)) == [Problem(at + 1, ERROR, "x")]
    reworded = [f"{line} more" for line in old]
    assert new_errors(errors_in(old), "\n".join(old), errors_in(reworded), "\n".join(reworded)) == []
