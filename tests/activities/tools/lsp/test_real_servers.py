import pytest

from tests.activities.tools.lsp.editing import edit
from tests.activities.tools.lsp.samples import SAMPLES, WIDE
from tests.support.calls import use
from vamp.activities.tools.builtin.diagnostics import TOOL as DIAGNOSTICS
from vamp.activities.tools.builtin.find_references import TOOL as REFERENCES
from vamp.activities.tools.builtin.go_to_definition import TOOL as DEFINITION
from vamp.activities.tools.builtin.hover import TOOL as HOVER


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path.resolve() / "wörk space #1").mkdir()
    return folder


async def lines(session, tool, path, line=None):
    symbol = {"line": line, "symbol": "greet"} if line else {}
    return (await use(session, tool, path=path, **symbol)).content.splitlines()


@pytest.mark.parametrize("language", SAMPLES)
async def test_a_server_answers_for_the_files_as_they_are_now(session, workspace, project, language):
    sample = project(language)
    library, caller = workspace / sample.library, workspace / sample.caller
    definition, call = library.read_text().splitlines()[sample.defined - 1], caller.read_text().splitlines()[-1]
    found = await lines(session, REFERENCES, sample.library, sample.defined)
    assert found[0] == f"{sample.library}:{sample.defined}: {definition}"
    assert found[-1] == f"{sample.caller}:{sample.called}: {call}"
    assert await lines(session, DEFINITION, sample.caller, sample.called) == found[:1]
    assert "Says héllo." in "".join(await lines(session, HOVER, sample.caller, sample.called))
    assert await lines(session, DIAGNOSTICS, sample.caller) == ["No errors or warnings."]

    clean = caller.read_text()
    heading, error = await edit(session, caller, clean + sample.mistake)
    assert heading == "Your earlier edits introduced errors:"
    assert error.startswith(f"{sample.caller}:{sample.called + 1}: error: ") and "missing" in error
    assert await lines(session, DIAGNOSTICS, sample.caller) == [error]
    assert await edit(session, caller, "\n" + clean + sample.mistake) == []
    assert await edit(session, caller, clean) == []

    if language != "lua":  # whose tables may have any field
        whole = library.read_text()
        _, error = (await edit(session, library, whole.replace("greet", "welcome")))[:2]
        assert error.startswith(f"{sample.caller}:") and "greet" in error
        assert await edit(session, library, whole) == []

    # As a command would change it, with no word to the server.
    library.write_text("\n\n" + library.read_text())
    assert await lines(session, DIAGNOSTICS, sample.caller) == ["No errors or warnings."]
    moved = await lines(session, DEFINITION, sample.caller, sample.called)
    assert moved == [f"{sample.library}:{sample.defined + 2}: {definition}"]
    if language != "lua":  # whose tables may have any field
        library.write_text(library.read_text().replace("greet", "welcome"))
        assert "greet" in (await lines(session, DIAGNOSTICS, sample.caller))[0]


async def test_python_s_server_follows_files_that_it_has_not_opened(session, workspace, project):
    project("python")
    assert await lines(session, DIAGNOSTICS, "main.py") == ["No errors or warnings."]

    for name, encoding, end in [("bom", "utf-8-sig", "\r\n"), ("wide", "utf-16", "\n"), ("old", "utf-8", "\r")]:
        (workspace / f"{name}.py").write_text(f'from lib import greet\n"{WIDE}", greet("é")\n', encoding, newline=end)
        assert await lines(session, DEFINITION, f"{name}.py", 2) == ["lib.py:1: def greet(name: str) -> str:"]
    (workspace / "bom.py").unlink()
    (workspace / "new.py").write_text("import lib\nlib.greet('x')\n")
    (workspace / "untyped.py").write_text("def call(module): module.greet('x')\n")
    *found, note = await lines(session, REFERENCES, "lib.py", 1)
    assert {line.partition(":")[0] for line in found} == {"lib.py", "main.py", "new.py", "old.py", "wide.py"}
    assert note.startswith("[The name is also in untyped.py,")

    (workspace / "faulty.py").write_text("print(old_fault)\n")
    [_, error] = await edit(session, workspace / "faulty.py", "print(new_fault)\nprint(old_fault)\n")
    assert error == 'faulty.py:1: error: "new_fault" is not defined'

    outside = (await use(session, DEFINITION, path="main.py", line=3, symbol="print")).content.splitlines()[0]
    assert outside.rpartition(":")[0].endswith("/builtins.pyi") and outside.rpartition(":")[2].isdigit()
