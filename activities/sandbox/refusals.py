"""What the sandbox kept from a command, going by its text and its output, and how to ask for it."""

import os
import re
from itertools import islice
from pathlib import Path

from vamp.activities.sandbox.backend import INNER_TEMP
from vamp.activities.sandbox.environment import withheld_names
from vamp.activities.sandbox.paths import HOW_TO_SHOW, host_path, is_secret, within
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.view import View

MOST_NAMED = 5
MOST_LOOKED_AT = 200
_PATH = re.compile(r"""(?<![^\s=:'"`‘(<>])(?:~|\$HOME|\$\{HOME\}|\.\.|/[\w.-]+)(?:/[^\s:;,'"`’()<>|&*?]*)?(?![\w~])""")
_NOT_THERE = re.compile(r"(?i)no such|not found|ENOENT|not exist|cannot|can't|could not|unable|not permitted")
_UNSET = re.compile(r"(?i)not (set|defined|found)|unset|unbound|missing|required|KeyError|undefined|must be")
_NO_CREDENTIALS = re.compile(r"Permission denied \(publickey|could not read Username|Host key verif|gh auth login")
_NO_WRITE = re.compile(r"Read-only file system|Device or resource busy|EROFS|: Operation not permitted")


def refusals(running: Running, output: str) -> list[str]:
    """Whatever the exit status, which a pipe may have hidden."""
    if not running.box.backend.confines:
        return []
    folder, _, script = os.fsdecode(running.ticket.read("run", 20_000)).partition("\0")
    notes, lines = [], output.splitlines()
    paths = _hidden(running, folder, "\n".join([script, *filter(_NOT_THERE.search, lines)]))
    secret = [path for path in paths if is_secret(running.setup.site, path)]
    if others := [str(path) for path in paths if path not in secret]:
        notes.append(
            f"The sandbox hides the user's files in {', '.join(others)}, and nothing written there reaches them. "
            + HOW_TO_SHOW
        )
    if secret or _NO_CREDENTIALS.search(output):
        notes.append("The sandbox hides the user's credentials. To ask for them, use unsandboxed=true.")
    if names := _withheld(running, "\n".join([script, *filter(_UNSET.search, lines)])):
        notes.append(
            f"The sandbox withholds {', '.join(names)} ($VAMP_WITHHELD lists all that it does). "
            "The user can list a variable under sandbox.env in config.yaml."
        )
    if _NO_WRITE.search(output):
        notes.append(
            "Commands can write only in the workspace and the temp folder, and not git's hooks. The user can list "
            "more under sandbox.write in config.yaml. If there is no other way, ask with unsandboxed=true."
            if running.box.writable
            else "In plan mode, commands cannot change files."
        )
    return notes


def _hidden(running: Running, folder: str, text: str) -> list[Path]:
    """The paths that it names, which the user has and commands don't see."""
    site, box, found = running.setup.site, running.box, []
    for word in islice(dict.fromkeys(_PATH.findall(text)), MOST_LOOKED_AT):
        word = re.sub(r"^\$\{?HOME\}?", "~", word)
        path = Path(os.path.normpath(host_path(site, folder) / word if word[0] == "." else host_path(site, word)))
        if any(within(path, each) for each in (*site.folders, Path("/dev"), Path("/proc"))) or path == INNER_TEMP:
            continue
        # A file that a command makes in the home folder may seem to it to be the user's.
        if os.path.exists(path) or path.parent == site.user_home:
            box.view = box.view or View(site, running.setup.layout(writable=False))
            real = Path(os.path.realpath(path))
            unseen = ("hidden",) if box.backend.shows_machine else ("hidden", "installs", "caches", "settings")
            found += [path] * (box.view.access(real) in unseen or is_secret(site, real))
    return list(dict.fromkeys(found))[:MOST_NAMED]


def _withheld(running: Running, text: str) -> list[str]:
    named = running.setup.site.env.keys() & set(re.findall(r"\b[A-Z][A-Z\d_]{2,}\b", text))
    return sorted(named.intersection(withheld_names(running.setup, running.box.backend.shows_machine)) if named else ())
