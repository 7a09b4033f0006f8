"""Looks up the files that a shell line names, so that the gate needn't."""

import os
from dataclasses import replace
from pathlib import Path

from vamp.activities.base.intent import Intent
from vamp.activities.gate.commands import classify


def located(intent: Intent, workspace: Path) -> Intent:
    mentions, redirects = list[str](), list[str]()
    for command in classify(intent.command).commands if intent.command else []:
        files = [os.path.realpath(workspace / os.path.expanduser(name)) for name in command.files]
        mentions += filter(os.path.exists, files)
        if command.spellings[1].startswith("> "):
            redirects += files
    return replace(intent, mentions=mentions, redirects=redirects)
