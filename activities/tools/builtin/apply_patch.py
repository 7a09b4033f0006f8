import os
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import ToolError
from vamp.activities.tools.editing import EditTool, File
from vamp.activities.tools.tool import Arguments, Call
from vamp.activities.workspace.files.lookalikes import inexact
from vamp.activities.workspace.files.patch_format import Section, here_document, parse
from vamp.activities.workspace.files.patching import patched

LIKE = {"Add": "write_file", "Update": "apply_search_replace", "Delete": "delete_file"}
DESCRIPTION = """\
Add, change, move or delete files, all or none:
*** Begin Patch
*** Add File: PATH
+line
*** Update File: PATH
*** Move to: PATH (optional)
@@ enclosing def or class (optional)
 context
-old
+new
*** Delete File: PATH
*** End Patch"""


class Args(Arguments):
    patch: str = Field(validation_alias=AliasChoices("patch", "input"))
    folder: str = ""  # of a here-document's command

    @property
    def sections(self) -> list[Section]:
        sections = parse(self.patch)
        for each in sections:
            each.path = os.path.join(self.folder, each.path)
            each.moved_to = each.moved_to and os.path.join(self.folder, each.moved_to)
        return sections


class ApplyPatch(EditTool[Args]):
    name = "apply_patch"
    description = DESCRIPTION
    arguments = Args

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {"patch": {"type": "string"}}, "required": ["patch"]}

    def adopt(self, name: str, args: dict[str, Any]) -> dict[str, Any] | None:
        """Models that know the tool as a program send it through the shell."""
        if name == "execute_command" and (sent := here_document(str(args.get("command")))):
            return {"folder": os.path.join(str(args.get("cwd") or ""), sent[0]), "patch": sent[1]}
        return None

    def targets(self, args: Args) -> dict[str, bool]:
        sections = args.sections
        names = {name: True for each in sections for name in (each.path, each.moved_to) if name}
        return names | {each.path: False for each in sections if each.action == "Delete" or each.moved_to}

    def risk(self, args: Args) -> str | None:
        sections = args.sections
        again = {each.path for each in sections if each.action == "Add"}
        gone = [each.path for each in sections if each.action == "Delete" and each.path not in again]
        return f"deletes {', '.join(gone)}" if gone else None

    async def intent(self, args: Args, call: Call) -> Intent:
        paths, sections = self._paths(args, call), args.sections
        acts = [(LIKE[each.action], paths[each.path]) for each in sections]
        for each in sections:
            acts += [(LIKE["Delete"], paths[each.path]), (LIKE["Add"], paths[each.moved_to])] if each.moved_to else []
        return replace(await super().intent(args, call), stands_for=acts)

    def edit(self, args: Args, files: dict[str, File]) -> str:
        reports = []
        for section in args.sections:
            try:
                reports.append(_apply(section, files))
            except ToolError as error:
                raise ToolError(f"No file was changed. In {section.path}: {error}") from None
        if all(file.content == file.before for file in files.values()):
            raise ToolError("The patch changes nothing.")
        return "\n".join(reports)


def _apply(section: Section, files: dict[str, File]) -> str:
    file = files[section.path]
    if section.action == "Delete":
        file.delete()
        return f"Deleted {file.name}."
    if file.path.is_symlink():
        raise ToolError("It is a symlink, which this would replace with a file. Use a command.")
    if section.action == "Add":
        if file.content is not None and file.seen is None:
            raise ToolError("It exists. Update it, or read it before you replace it.")
        file.content = file.content or file.before  # one that is deleted and added again keeps its style
        file.write("".join(f"{line}\n" for hunk in section.hunks for line in hunk.side("+")))
        return f"{'Created' if file.before is None else 'Wrote'} {file.name}."
    remarks = ""
    if section.hunks or file.content is None:
        text = file.text()
        body, forgiven = patched(text.body, section.hunks)
        file.content = text.encode(body)
        remarks = inexact(forgiven)
    if not section.moved_to or (target := files[section.moved_to]) is file:
        return f"Edited {file.name}.{remarks}"
    if target.content is not None:
        raise ToolError(f"It cannot move to {target.name}, which exists.")
    target.content, file.content = file.content, None
    target.mode = file.mode if file.before is None else file.path.stat().st_mode
    return f"Moved {file.name} to {target.name}.{remarks}"


TOOL = ApplyPatch()
