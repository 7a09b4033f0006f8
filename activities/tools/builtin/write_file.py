from vamp.activities.base.results import ToolError
from vamp.activities.tools.editing import File, FileArguments, OneFileTool


class Args(FileArguments):
    content: str
    overwrite: bool = False


class WriteFile(OneFileTool[Args]):
    name = "write_file"
    description = "Create a file and its folders, or replace a whole file (set overwrite)."
    arguments = Args

    def edit(self, args: Args, files: dict[str, File]) -> str:
        file = files[args.path]
        if args.path.endswith("/"):
            raise ToolError(f"{args.path} names a folder. Give a file's path: its folders are made for it.")
        if file.before is not None and not args.overwrite:
            raise ToolError(f"{file.name} exists. Edit it, or set overwrite.")
        file.write(args.content)
        return f"{'Created' if file.before is None else 'Wrote'} {file.name}."


TOOL = WriteFile()
