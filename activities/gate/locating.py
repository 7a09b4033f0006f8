"""Looks up the files that a shell line names, so that the gate needn't."""

import os
from dataclasses import replace
from glob import iglob
from itertools import islice
from pathlib import Path

from vamp.activities.base.intent import Intent
from vamp.activities.gate.commands import classify

MOST_MATCHES = 1000  # of one wildcard


def located(intent: Intent, workspace: Path) -> Intent:
    mentions, redirects = list[str](), list[str]()
    for command in classify(intent.command).commands if intent.command else []:
        names = [found for name in command.files for found in _expanded(os.path.expanduser(name), workspace)]
        files = [os.path.realpath(workspace / name) for name in names]
        mentions += filter(os.path.exists, files)
        if command.spellings[1].startswith("> "):
            redirects += files
    return replace(intent, mentions=mentions, redirects=redirects)


def _expanded(name: str, workspace: Path) -> list[str]:
    """Wildcards are followed only in the workspace: elsewhere they could walk the whole machine."""
    inside = Path(os.path.normpath(workspace / name)).is_relative_to(workspace)
    return [name, *islice(iglob(name, root_dir=workspace), MOST_MATCHES if inside and "*" in name else 0)]
