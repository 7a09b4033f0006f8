from vamp.activities.base.results import ToolError
from vamp.activities.tools.editing import Edit, EditTool, FileArguments
from vamp.activities.workspace.files.text import Text


class Args(FileArguments):
    content: str
    overwrite: bool = False


class WriteFile(EditTool[Args]):
    name = "write_file"
    description = "Create a file and its folders, or replace a whole file (set overwrite)."
    arguments = Args

    def edit(self, args: Args, name: str, before: bytes | None) -> Edit:
        if args.path.endswith("/"):
            raise ToolError(f"{args.path} names a folder. Give a file's path: its folders are made for it.")
        if before is not None and not args.overwrite:
            raise ToolError(f"{name} exists. Change it with apply_search_replace, or set overwrite.")
        text = Text.of(before or b"") or Text()
        return Edit(text.encode(text.in_style(args.content)), f"{'Created' if before is None else 'Wrote'} {name}.")


TOOL = WriteFile()
