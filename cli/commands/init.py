from pathlib import Path

from vamp.cli.output import say
from vamp.protocol.errors import UsageError
from vamp.settings.home import Home

INSTRUCTIONS = """\
# Notes for coding agents

<!-- Say how to build and test this project, and which conventions to keep. Every session reads this file. -->
"""
SETTINGS = {
    "config.yaml": """\
# This project's settings, laid over your own. After a change, run `vamp trust`.
#
# sandbox:
#   timeout: 600        # seconds that a command may run
#   image: python:3.15  # run commands in Docker
# worktree:
#   setup: uv sync      # readies a new worktree
# limits:
#   budget_usd: 5
""",
    "permissions.json": '{\n  "rules": {}\n}\n',
    "hooks.json": '{\n  "hooks": []\n}\n',
}


def init() -> None:
    """Set this folder up with AGENTS.md and .vamp/. No file is overwritten."""
    from vamp.settings import trust

    home, project = Home(), Path.cwd()
    folder = project / trust.FOLDER
    if folder.resolve() == home.root:
        raise UsageError(f"{folder} holds your own settings. Run `vamp init` in a project's folder.")
    before = trust.contents(home, project)
    vouched = not before or before == trust.trusted_contents(home, project)
    files = {folder / name: text for name, text in SETTINGS.items()}
    if not (project / "CLAUDE.md").exists():
        files[project / "AGENTS.md"] = INSTRUCTIONS
    folder.mkdir(exist_ok=True)
    for path, text in files.items():
        try:
            with path.open("x") as file:
                file.write(text)
            say(f"Created {path.relative_to(project)}")
        except FileExistsError:
            say(f"Kept {path.relative_to(project)}")
    if vouched:
        trust.trust(home, project, trust.contents(home, project))
    for notice in trust.trust_notices(home, project):
        say(notice)
