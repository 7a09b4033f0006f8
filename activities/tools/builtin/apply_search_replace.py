from typing import Any

from pydantic import Field

from vamp.activities.base.results import ToolError
from vamp.activities.tools.editing import File, FileArguments, OneFileTool
from vamp.activities.tools.tool import Arguments
from vamp.activities.workspace.files.lookalikes import inexact
from vamp.activities.workspace.files.replacing import replace

MOST_EDITS = 200


class Edit(Arguments):
    search: str = Field(min_length=1)
    replace: str


class Args(FileArguments):
    search: str = ""
    """Exact text, without line numbers. Must occur once, unless replace_all"""
    replace: str | None = None
    replace_all: bool = False
    edits: list[Edit] = Field([], max_length=MOST_EDITS)
    """Several changes instead: in order, all or none"""

    @property
    def all_edits(self) -> list[Edit]:
        if bool(self.search) != (self.replace is not None) or not (self.search or self.edits):
            raise ToolError("Give `search` and `replace`, or `edits`.")
        return [Edit(search=self.search, replace=self.replace or ""), *self.edits] if self.search else self.edits


class ApplySearchReplace(OneFileTool[Args]):
    name = "apply_search_replace"
    description = "Replace text in a file."
    arguments = Args

    def given(self, args: dict[str, Any]) -> dict[str, Any]:
        """To replace with nothing is to delete."""
        return super().given(args) | ({"replace": ""} if args.get("search") and args.get("replace") == "" else {})

    def edit(self, args: Args, files: dict[str, File]) -> str:
        file, edits = files[args.path], args.all_edits
        if file.content is None:
            raise ToolError(f"{file.name} does not exist. Create it with write_file.")
        text = file.text()
        body, places, forgiven = text.body, [], list[str]()
        for number, edit in enumerate(edits, 1):
            try:
                done = replace(body, edit.search, edit.replace, args.replace_all)
            except ToolError as error:
                which = f"Edit {number} of {len(edits)} failed, so none was made. " * (len(edits) > 1)
                raise ToolError(f"{which}{error}") from None
            body = done.body
            places.append(done.places)
            forgiven += filter(None, [done.forgiven])
        if body == text.body:
            raise ToolError("`search` and `replace` are the same, so nothing was changed.")
        file.content = text.encode(body)
        return f"Edited {file.name} at {', '.join(places)}.{inexact(forgiven)}"


TOOL = ApplySearchReplace()
