"""Where a file's encoding may be declared: in its own first lines, in `.gitattributes` or in `.editorconfig`."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from vamp.activities.workspace.files.disk import content_of
from vamp.settings.repository import git_dir, git_entry, pointer

HEAD = 2048  # characters in which a declaration counts
_NAME = r"(?P<name>[-\w.]+?)(?:-unix|-dos|-mac)?(?![-\w.])"
_IN_FILE = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"""<\?xml\s[^>]*\bencoding\s*=\s*["']{_NAME}""",
        rf"""(?is)\s*<.*?<meta\s[^>]*\bcharset\s*=\s*["']?{_NAME}""",
        rf'@charset "{_NAME}',
        rf"(?:[^\r\n]*(?:\r\n?|\n))??[ \t\f]*(?:#|[^\r\n]*?(?:-\*-|\bvim?:))[^\r\n]*?coding[:=][ \t]*{_NAME}",
    )
]
_ATTRIBUTE = re.compile(r'(?m)^[ \t]*("[^"]+"|[^#\s]\S*)(?:[ \t].*)?[ \t][-!]?working-tree-encoding(?:=(\S+))?(?!\S)')
_PLAIN = "<a b='\\u0041'>+.\n"


@dataclass(frozen=True)
class Declared:
    """What a project says of one file."""

    by_git: str | None = None
    by_editorconfig: str | None = None


def codec_named(name: str | None) -> str | None:
    """Python's name for an encoding, if it has it."""
    with suppress(LookupError, ValueError):
        "".encode(plain := (name or "").lower().removesuffix("-bom"))
        return codecs.lookup(plain).name.removesuffix("-sig")
    return None


def declared_in(text: str) -> str | None:
    """A coding comment, or the declaration of XML, HTML or CSS. Having been read as ASCII, it cannot name UTF-16."""
    match = next(filter(None, (pattern.match(text[:HEAD]) for pattern in _IN_FILE)), None)
    codec = codec_named(match["name"]) if match else None
    with suppress(UnicodeError):
        return codec if codec and _PLAIN.encode().decode(codec) == _PLAIN and codec not in ("idna", "utf-7") else None
    return None


def declared_for(path: Path) -> Declared:
    return Declared(_by_git(path), _by_editorconfig(path))


def _by_git(path: Path) -> str | None:
    if not (entry := git_entry(path.parent)) or not (data := git_dir(entry)):
        return None
    root, value = entry.parent, None
    files = [(each / ".gitattributes", each) for each in reversed(path.parents) if each.is_relative_to(root)]
    for file, folder in (*files, ((pointer(data / "commondir") or data) / "info/attributes", root)):
        with suppress(OSError):
            for pattern, given in _ATTRIBUTE.findall((content_of(file) or b"").decode(errors="replace")):
                subject = path.relative_to(folder) if "/" in pattern else PurePath(path.name)
                if subject.full_match(pattern.strip('"').removeprefix("/")):
                    value = given or None
    return value


def _by_editorconfig(path: Path) -> str | None:
    files = [file for folder in path.parents if (file := folder / ".editorconfig").exists()]
    if not files or not all(map(Path.is_file, files)):  # to open a pipe is to wait for ever
        return None
    from editorconfig import get_properties
    from editorconfig.exceptions import EditorConfigError

    with suppress(EditorConfigError, ValueError, re.error):
        return get_properties(str(path)).get("charset")
    return None
