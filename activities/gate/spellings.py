"""What people mean by the pattern of a deny or ask rule. One that matched nothing would fail in silence."""

import os
import re
from functools import lru_cache
from pathlib import Path

_FAULTS = {
    r"^$": "has an empty pattern.",
    r"^\w+://": "has a URL for a pattern. Name the host alone, as in `example.com`.",
    r"^\S*\{\S*,\S*\}\S*$": "has braces, which are not special. Write one rule for each choice.",
    r"^[\^!]|^\S*\\[\w.*]\S*$": "is not a pattern that vamp reads: `*` is any text, and `/` divides folders.",
}


def fault_in(pattern: str) -> str | None:
    return next((fault for shape, fault in _FAULTS.items() if re.search(shape, pattern)), None)


@lru_cache(1024)
def text_spellings(pattern: str) -> tuple[str, ...]:
    """For a command or a host. Other agents write `make deploy:*` and `domain:example.com`."""
    plain = " ".join(re.sub(r"""['"]""", "", pattern).split())
    host = () if " " in plain else (plain.removeprefix("domain:").lower(),)
    return pattern, plain, re.sub(r" ?:\*$", " *", plain), *host


def path_spellings(pattern: str, project: Path) -> tuple[str, ...]:
    """The path and all below it: as written and past links, from `/` and from the project."""
    path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?(?=/|$)", "~", pattern.strip("'\"")))
    path = re.sub(r"(/\*+)+$", "", re.sub(r"^/+", "/", path)) or "/"
    if path.startswith("/") and "*" not in (top := path.split("/")[1]) and not os.path.lexists(f"/{top}"):
        path = path[1:]  # as in .gitignore, where a slash is the project's root
    written = os.path.normpath(os.path.join(project, path))
    whole = {written, os.path.realpath(written)}
    relative = {each.removeprefix(f"{project}/") if each != str(project) else "*" for each in whole}
    return tuple(spelling for each in whole | relative for spelling in (each, os.path.join(each, "*")))
