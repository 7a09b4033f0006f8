from pydantic import Field

from vamp.activities.base.results import ToolError
from vamp.activities.tools.editing import Edit, EditTool, FileArguments
from vamp.activities.workspace.files.replacing import replace
from vamp.activities.workspace.files.text import Text


class Args(FileArguments):
    search: str = Field(min_length=1)
    """Exact text, without line numbers. Must occur once, unless replace_all"""
    replace: str
    replace_all: bool = False


class ApplySearchReplace(EditTool[Args]):
    name = "apply_search_replace"
    description = "Replace text in a file."
    arguments = Args

    def edit(self, args: Args, name: str, before: bytes | None) -> Edit:
        if before is None:
            raise ToolError(f"{name} does not exist. Create it with write_file.")
        if not (text := Text.of(before)):
            raise ToolError(f"{name} is binary, or in an encoding that an edit would damage. Use a command.")
        body, places = replace(text, args.search, args.replace, args.replace_all)
        if body == text.body:
            raise ToolError("`search` and `replace` are the same, so nothing was changed.")
        return Edit(text.encode(body), f"Edited {name} at {places}.", whole=False)


TOOL = ApplySearchReplace()
