"""Tools' settings name mirrors and identities, which commands need, beside tokens, which they may not have."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from vamp.activities.sandbox.toolchains import Kind, from_home
from vamp.settings.secrets.names import WITH_LOGIN, is_credential_name

_LOGIN_IN_URL = re.compile(rf"{WITH_LOGIN.pattern}|(?<=/)t/[\w-]{{16,}}/")  # conda has its token in the path
_NAME = re.compile(r"""([\w.-]+)["']?[ \t]*[=:](?!//)|^\s*["']?([^\s"']+)["']?[ \t]+["']""")
_HEADER = re.compile(r"(?i)authoriz|extraheader|bearer")
_PROXY = re.compile(r"""(?i)\s*["']?[\w.-]*(?<!go)proxy""")  # the sandbox reaches only its own
_NAMED: dict[Kind, str] = {
    "settings": "path",
    "files": "excludesfile|attributesfile|hookspath|template|sslcainfo|cainfo|cafile|cert|ssl_verify",
    "caches": "cache|cache-dir|store-dir|storeDir|cacheFolder|GOMODCACHE|GOCACHE|localRepository",
}


def without_credentials(file: Path) -> str:
    """Empty if nothing is left, or if it cannot be read."""
    with suppress(OSError, ValueError, ElementTree.ParseError):
        if file.is_file():
            text = _xml(file) if file.suffix == ".xml" else "".join(_lines(file.read_text("utf-8-sig")))
            return _LOGIN_IN_URL.sub("", text)
    return ""


def holds_credentials(file: Path) -> bool:
    text = file.read_text(errors="replace")
    return bool(_LOGIN_IN_URL.search(text)) or any(map(_is_secret, text.replace(">", "=").splitlines()))


def named_places(text: str, file: Path, home: Path) -> Iterator[tuple[Kind, Path]]:
    """What a tool will look for because its settings say so, such as git's included files."""
    for kind, names in _NAMED.items():
        for value in re.findall(rf"""(?im)(?:^[ \t]*|<)(?:{names})[ \t]*[=:>][ \t]*["']?([^\n"'<]+)""", text):
            if (path := from_home(value.strip(), home)).is_absolute() or kind == "settings":
                yield kind, file.parent / path


def _lines(text: str) -> Iterator[str]:
    """Serves INI, TOML, YAML and properties alike. Comments go too, since old tokens end up in them."""
    skipped, closing = None, ""  # the depth of a setting that was left out, and the quotes that end its value
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip())
        if closing:
            closing = "" if closing in line else closing
        elif line.strip()[:1] in ("", "#", ";") or (skipped is not None and depth > skipped):
            continue
        elif _is_secret(_LOGIN_IN_URL.sub("", line)) or _PROXY.match(line):
            skipped, closing = depth, next((quotes for quotes in ('"""', "'''") if line.count(quotes) == 1), "")
        else:
            skipped = None
            yield f"{line}\n"


def _is_secret(line: str) -> bool:
    names = (re.sub(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])", "_", "".join(name)) for name in _NAME.findall(line))
    return bool(_HEADER.search(line)) or any(map(is_credential_name, names))


def _xml(file: Path) -> str:
    root = ElementTree.parse(file).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for element in list(root.iter()):
        element[:] = [
            each for each in element if not (each.tag in ("servers", "proxies") or _is_secret(f"{each.tag}="))
        ]
    root.attrib.clear()
    return ElementTree.tostring(root, "unicode") if len(root) else ""
