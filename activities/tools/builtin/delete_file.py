from vamp.activities.tools.editing import EditTool, File, FileArguments


class DeleteFile(EditTool[FileArguments]):
    name = "delete_file"
    description = "Delete one file."
    arguments = FileArguments

    def targets(self, args: FileArguments) -> dict[str, bool]:
        return {args.path: False}

    def risk(self, args: FileArguments) -> str:
        return "deletes a file"

    def edit(self, args: FileArguments, files: dict[str, File]) -> str:
        (file := files[args.path]).delete()
        return f"Deleted {file.name}."


TOOL = DeleteFile()
