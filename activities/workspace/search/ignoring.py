"""What a project's ignore files say of a path, and what a glob does."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vamp.activities.base.results import ToolError
from vamp.activities.workspace.files.disk import content_of

IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore")  # the weakest first
MOST_SPELLINGS = 1000
_BRACES = re.compile(r"\{([^{}]*)\}")


def ignored_among(paths: list[Path], folder: Path, root: Path) -> list[Path]:
    """Those of these paths, all in `folder`, that a rule from `root` down to there covers."""
    from pathspec import GitIgnoreSpec

    verdicts = dict.fromkeys(paths, False)
    for base in (each for each in reversed((folder, *folder.parents)) if each.is_relative_to(root)):
        for name in IGNORE_FILES:
            with suppress(OSError, ValueError):
                if rules := content_of(base / name):
                    spec = GitIgnoreSpec.from_lines(rules.decode("utf-8-sig", "replace").splitlines())
                    for path in paths:
                        found = spec.check_file(f"{path.relative_to(base)}{'/' * path.is_dir()}").include
                        verdicts[path] = verdicts[path] if found is None else found
    return [path for path, ignored in verdicts.items() if ignored]


def matcher(*patterns: str) -> Callable[[str], bool]:
    """A test of a relative path."""
    from pathspec import GitIgnoreSpec

    waiting, spellings = list(patterns), list[str]()
    while waiting:
        if len(waiting) + len(spellings) > MOST_SPELLINGS:
            raise ToolError(f"The glob has over {MOST_SPELLINGS} alternatives.")
        if group := _BRACES.search(pattern := waiting.pop()):
            waiting += (pattern[: group.start()] + each + pattern[group.end() :] for each in group[1].split(","))
        else:
            spellings.append(re.sub("^#", r"\\#", pattern))
    try:
        spec = GitIgnoreSpec.from_lines(spellings)
    except ValueError as error:
        raise ToolError(f"Bad glob: {error}.") from None
    # An ignore rule also takes in all below a folder that it matches. A glob such as src/* does not.
    depths = {each.strip("/").count("/") if "/" in each and "**" not in each else None for each in spellings}
    starred = None not in depths and all("*" in each.rpartition("/")[2] for each in spellings)
    return lambda name: spec.match_file(name) and (not starred or name.count("/") in depths)
