from dataclasses import replace

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.editing import EditTool, File
from vamp.activities.tools.lsp.navigation import with_notes
from vamp.activities.tools.lsp.renaming import Renaming, edited, plan_rename
from vamp.activities.tools.symbol_tool import SymbolArgs, target_of
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.disk import stamp


class Args(SymbolArgs):
    to: str = Field(pattern=r"^[^\s.(),;:]+$")


class Planned(Arguments):
    renaming: Renaming


class _Apply(EditTool[Planned]):
    def targets(self, args: Planned) -> dict[str, bool]:
        return dict.fromkeys(args.renaming.edits, True)

    async def intent(self, args: Planned, call: Call) -> Intent:
        intent = await super().intent(args, call)
        return replace(intent, stands_for=[("apply_search_replace", path) for path in intent.writes])

    def edit(self, args: Planned, files: dict[str, File]) -> str:
        plan = args.renaming
        for path, file in files.items():
            if stamp(file.before) != plan.stamps[path]:
                raise ToolError(f"{file.name} changed during the rename, which was not made. Try again.")
            text = file.text()
            file.content = text.encode(edited(text.body, plan.edits[path]))
        counts = ", ".join(f"{file.name} ({len(plan.edits[path])})" for path, file in files.items())
        return with_notes([f"Renamed in {counts}."], plan.notes)


class RenameSymbol(Tool[Args]):
    name = "rename_symbol"
    description = "Rename the symbol named on that line, in all files."
    arguments = Args
    effect = "write"
    repeatable = True

    def summary(self, args: Args) -> str:
        return f"{args.symbol} to {args.to} at {args.path}:{args.line}"

    async def intent(self, args: Args, call: Call) -> Intent:
        target = replace(await target_of(call.workspace, args), new_name=args.to)
        if target.name == args.to:
            raise ToolError(f"It is already named `{args.to}`.")
        planned = Planned(renaming=await plan_rename(call.languages, target))
        # What the gate judges is what runs, also after a crash, when the old name may be gone.
        call.operation.note("planned", planned.model_dump_json())
        return await _Apply().intent(planned, call)

    async def run(self, args: Args, call: Call) -> Output:
        return await _Apply().run(Planned.model_validate_json(call.operation.recall("planned")), call)


TOOL = RenameSymbol()
