import sys
from datetime import datetime
from typing import Annotated

import typer

from vamp.cli.output import say, tell
from vamp.cli.render.text import line
from vamp.protocol.errors import UsageError, VampError
from vamp.settings.home import Home, write_private

LONGEST_BODY = 60_000  # GitHub takes 65,536 characters


def bug(
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="What went wrong, in a line.")] = None,
    body: Annotated[str | None, typer.Option(metavar="TEXT", help="What you did, expected and saw.")] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Where to file it. Default: the setting bug_repository.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="File it without asking.")] = False,
) -> None:
    """Show a bug report with versions and no secrets, then file it on GitHub or save it."""
    from vamp.cli.bug.github import check_repository, find_filer
    from vamp.cli.bug.report import Reporter

    reporter = Reporter(home := Home())
    if repository := repo or (reporter.config and reporter.config.bug_repository):
        check_repository(repository)
    if body and len(body) > LONGEST_BODY:
        raise UsageError(f"--body has {len(body):,} characters, and GitHub takes about {LONGEST_BODY:,}. Shorten it.")
    if title is None and sys.stdin and sys.stdin.isatty():
        title = _ask("What went wrong, in a line? ")
        body = body or _ask("What did you do, expect and see? ")
    title, body = line(reporter.hide(title or "")) or "Bug report", reporter.body(body or "")
    say(report := f"# {title}\n\n{body}\n")

    failure = None
    if not repository:
        tell("To file reports from here, give --repo or set bug_repository in config.yaml.")
    elif not (file_issue := find_filer()):
        tell("To file reports from here, install `gh` or set GITHUB_TOKEN.")
    elif yes or _ask(f"File this in {repository}, where others can read it? y(es) / N(o): ").lower() in ("y", "yes"):
        try:
            return say(f"Filed: {file_issue(repository, title, body)}")
        except VampError as error:
            failure = VampError(reporter.hide(str(error)))
    write_private(file := home.root / "bugs" / f"{datetime.now():%Y%m%d-%H%M%S-%f}.md", report.encode())
    say(f"Saved the report in {file}")
    if failure:
        raise failure
    return None


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip() if sys.stdin else ""
