"""Files an issue, with the `gh` command or else with a token."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable

from vamp.cli.render.text import line
from vamp.protocol.errors import UsageError, VampError

TIMEOUT_SECONDS = 30
Filer = Callable[[str, str, str], str]  # from a repository, a title and a body to the issue's address


def check_repository(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*/(?!\.+\Z)[\w.-]+", name, re.ASCII):
        raise UsageError(f"{name!r} is no GitHub repository. The form is owner/name.")
    return name


def find_filer() -> Filer | None:
    """`gh` takes GITHUB_TOKEN too."""
    return _with_gh if shutil.which("gh") else _with_token if os.environ.get("GITHUB_TOKEN") else None


def _with_gh(repository: str, title: str, body: str) -> str:
    command = ["gh", "issue", "create", "--repo", repository, "--title", title, "--body-file", "-"]
    try:
        done = subprocess.run(command, input=body.encode(), capture_output=True, timeout=TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise VampError(f"`gh` did not finish: {type(error).__name__}") from error
    if done.returncode:
        raise VampError(f"`gh` failed: {line(done.stderr.decode(errors='replace'))}")
    return line(done.stdout.decode(errors="replace"))


def _with_token(repository: str, title: str, body: str) -> str:
    import httpx2

    api = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
    headers = {"authorization": f"Bearer {os.environ['GITHUB_TOKEN'].strip()}", "accept": "application/vnd.github+json"}
    try:
        issue = {"title": title, "body": body}
        response = httpx2.post(f"{api}/repos/{repository}/issues", json=issue, headers=headers, timeout=TIMEOUT_SECONDS)
        if not response.is_success:
            raise VampError(f"GitHub answered {response.status_code}: {line(response.text)}")
        return line(response.json()["html_url"])
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError) as error:
        raise VampError(f"The request to GitHub failed: {error}") from error
