import pytest

from tests.activities.gate.files import put
from tests.support.calls import new_call
from vamp.activities.steps.calls import verdict_on
from vamp.activities.tools.builtin import apply_patch, rename_symbol
from vamp.activities.tools.lsp.renaming import Renaming, TextEdit
from vamp.activities.workspace.files.disk import stamp


@pytest.mark.parametrize("rule", ["write_file", "apply_search_replace", "read_file"])
@pytest.mark.parametrize(("folder", "decision"), [("made", "deny"), ("other", "allow")])
async def test_a_rule_on_a_path_holds_for_patches_and_renames(session, workspace, rule, folder, decision):
    put(session.home.root / "permissions.json", {"rules": {f"{rule}({folder}/*)": "deny"}})
    file, name = put(workspace / "made/a.py", "old\n"), "made/a.py"
    patch = apply_patch.Args(patch=f"*** Begin Patch\n*** Update File: {name}\n-old\n+new\n*** End Patch")
    edits, stamps = {name: [TextEdit((0, 0), (0, 3), "new")]}, {name: stamp(file.read_bytes())}
    rename = rename_symbol.Planned(renaming=Renaming(edits=edits, stamps=stamps, notes=[]))
    for tool, intent in (
        (apply_patch.TOOL, await apply_patch.TOOL.intent(patch, await new_call(session))),
        (rename_symbol.TOOL, await rename_symbol._Apply().intent(rename, await new_call(session))),
    ):
        assert (await verdict_on(session, tool, intent)).decision == decision, tool.name
