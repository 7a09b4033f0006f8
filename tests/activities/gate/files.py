"""Writes settings files as a user would."""

import json

from vamp.settings import trust


def put(path, content, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    if executable:
        path.chmod(0o755)
    return path


def trust_now(home, project):
    trust.trust(home, project, trust.contents(home, project))
