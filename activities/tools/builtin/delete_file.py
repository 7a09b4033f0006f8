from vamp.activities.base.results import ToolError
from vamp.activities.tools.editing import Edit, EditTool, FileArguments


class DeleteFile(EditTool[FileArguments]):
    name = "delete_file"
    description = "Delete one file."
    arguments = FileArguments
    follows_links = False
    risk = "deletes a file"

    def edit(self, args: FileArguments, name: str, before: bytes | None) -> Edit:
        if before is None:
            raise ToolError(f"{name} does not exist.")
        return Edit(None, f"Deleted {name}.")


TOOL = DeleteFile()
