"""The `*** Begin Patch` format that OpenAI's models are trained on."""

import re
from dataclasses import dataclass, field

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.text import LINE_END

BEGIN, END, END_OF_FILE, MOVE = "*** Begin Patch", "*** End Patch", "*** End of File", "*** Move to:"
MOST_FILES = 200
_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File:\s*(\S.*?)\s*")
_LINE_NUMBERS = re.compile(r"^-\d+(,\d+)? \+\d+(,\d+)? @@.*")  # of a unified diff, which are seldom right
_HERE_DOCUMENT = re.compile(
    r"""\s*(?:cd\s+(?P<folder>'[^']*'|"[^"$`\\]*"|[^\s;&|$`'"\\]+)\s*(?:&&\s*|;\s*|\n\s*))?apply_?patch\s*"""
    r"""<<-?\s*(?P<quote>['"]?)\\?(?P<word>\w+)(?P=quote)(?P<beside>.*)\n(?P<patch>(?s:.*?))\n(?P=word)[ \t]*$"""
    r"(?P<after>(?s:.*))",
    re.MULTILINE,
)


@dataclass
class Hunk:
    anchors: list[str] = field(default_factory=list)  # lines above it, outermost first
    lines: list[str] = field(default_factory=list)  # each after its sign
    at_end: bool = False

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", sign)]


@dataclass
class Section:
    action: str  # Add, Delete or Update
    path: str
    moved_to: str | None = None
    hunks: list[Hunk] = field(default_factory=list)


def parse(patch: str) -> list[Section]:
    lines = LINE_END.split(patch.strip())
    if lines[0].strip() != BEGIN or lines[-1].strip() != END:
        raise ToolError(f"A patch starts with the line `{BEGIN}` and ends with `{END}`. Nothing was changed.")
    sections: list[Section] = []
    blanks = 0  # bare empty lines are context inside a hunk, and nothing after it
    for number, line in enumerate(lines[1:-1], 2):
        if not line:
            blanks += 1
            continue
        if header := _HEADER.fullmatch(line):
            sections.append(Section(header[1], header[2]))
        elif not sections or not _take(sections[-1], line, blanks):
            raise ToolError(
                f"Line {number} of the patch, {line[:80]!r}, is out of place, so nothing was changed. Under "
                "`*** Update File:` each line starts with `@@`, a space, `-` or `+`; under `*** Add File:`, with `+`."
            )
        blanks = 0
    if not 0 < len(sections) <= MOST_FILES:
        raise ToolError(f"A patch changes from 1 to {MOST_FILES} files, and this has {len(sections)}.")
    return sections


def here_document(command: str) -> tuple[str, str] | None:
    """The folder and the patch, if this shell line feeds one to `apply_patch`."""
    if not (match := _HERE_DOCUMENT.match(command)):
        return None
    if (match["beside"] + match["after"]).strip():
        raise ToolError("Nothing ran: apply_patch must be the whole command. Send the rest in another call.")
    return (match["folder"] or "").strip("'\""), match["patch"]


def _take(section: Section, line: str, blanks: int) -> bool:
    """Whether the line belongs there."""
    hunks, updating = section.hunks, section.action == "Update"
    if updating and line.startswith(MOVE) and not hunks:
        section.moved_to = line.removeprefix(MOVE).strip()
    elif updating and line.startswith("@@"):
        if not hunks or hunks[-1].lines:
            hunks.append(Hunk())
        hunks[-1].anchors += filter(None, [_LINE_NUMBERS.sub("", line[2:].strip()).removesuffix("@@").strip()])
    elif line.rstrip() == END_OF_FILE and hunks:
        hunks[-1].at_end = True
    elif line[0] in {"Update": " -+", "Add": "+", "Delete": ""}[section.action]:
        if not hunks:
            hunks.append(Hunk())
        hunks[-1].lines += [" " if updating else "+"] * (blanks if hunks[-1].lines else 0) + [line]
    else:
        return False
    return True
