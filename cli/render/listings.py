"""Sessions, approvals and branches as lines of text. It imports nothing slow."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from vamp.cli.render.text import exact, line
from vamp.protocol.listings import Approval, Branch, Summary

SHORT_ID = 13  # the part of a UUIDv7 that holds its millisecond
MOST_CHOICES = 20
_UNITS = (("d", 86400), ("h", 3600), ("m", 60))


def session_choices(rows: Sequence[Summary], cwd: str) -> dict[str, str]:
    """The newest sessions by id, this folder's first."""
    rows = sorted(rows, key=lambda row: row["cwd"] != cwd)[:MOST_CHOICES]
    return dict(zip([row["id"] for row in rows], session_lines(rows, short=True), strict=True))


def session_lines(rows: Sequence[Summary], *, short: bool) -> list[str]:
    now, user = datetime.now(UTC), os.path.expanduser("~")
    shorten = short and len({row["id"][:SHORT_ID] for row in rows}) == len(rows)
    folders = {cwd: _folder(cwd, user, short) for cwd in {row["cwd"] for row in rows}}
    places = [f"{_host(row)}:{line(row['cwd'])}" if "host" in row else folders[row["cwd"]] for row in rows]
    width = max(map(len, places), default=0)
    return [
        f"{row['id'][:SHORT_ID] if shorten else row['id']}  {row['status']:8}  {age(row['updated'], now):>8}"
        f"  {place:{width}}  {line(row['preview'])}"
        for row, place in zip(rows, places, strict=True)
    ]


def _host(row: Summary | Approval) -> str:
    return line(f"{row['host']} (away)" if row["away"] else row["host"])


def _folder(cwd: str, user: str, short: bool) -> str:
    name = line("~" + cwd.removeprefix(user) if f"{cwd}/".startswith(f"{user}/") else cwd)
    return "…" + name[-23:] if short and len(name) > 24 else name


def age(timestamp: str, now: datetime) -> str:
    seconds = (now - datetime.fromisoformat(timestamp)).total_seconds()
    return next((f"{int(seconds // size)}{unit} ago" for unit, size in _UNITS if seconds >= size), "now")


def subject(tool: str, args: dict[str, object], summary: str) -> str:
    """What an approval is about, in full: a summary may have cut off the part that matters."""
    import json

    if isinstance(text := args.get({"execute_command": "command", "submit_plan": "plan"}.get(tool, "")), str):
        rest = {name: value for name, value in args.items() if value and value is not text}
        return exact(text + (f"\n{json.dumps(rest, ensure_ascii=False)}" if rest else ""))
    return exact(json.dumps(args, ensure_ascii=False, indent=2) if args else summary)


def approval_lines(row: Approval) -> list[str]:
    body = exact(row["diff"]) if row["diff"] else subject(row["tool"], row["args"], row["summary"])
    where = f"session {row['session']}" + (f" on {_host(row)}" if "host" in row else "")
    heading = f"{row['id']}  {line(row['tool'])}: {line(row['why'])}  ({where})"
    return [heading, *(f"    {each}" for each in body.splitlines())]


def branch_lines(rows: Sequence[Branch]) -> dict[int, str]:
    """Each branch's line of the tree, in the order to show them."""
    children: dict[int | None, list[Branch]] = {}
    for row in rows:
        children.setdefault(row["parent"], []).append(row)
    lines = {}
    stack = [(row, "", "") for row in reversed(children.get(None, []))]
    while stack:
        row, joint, indent = stack.pop()
        lines[row["number"]] = f"{'*' if row['current'] else ' '} {joint}{row['number']}  {line(row['preview'])}"
        lines[row["number"]] += "  (undone)" * row["undone"]
        for index, child in enumerate(reversed(children.get(row["number"], []))):
            stack.append((child, indent + ("├─ " if index else "└─ "), indent + ("│  " if index else "   ")))
    return lines


def unasked_files(files: Sequence[str], most: int = 30) -> str:
    """What an undo would take back, though no edit tool changed it."""
    rest = [f"and {len(files) - most:,} more"] * (len(files) > most)
    names = "".join(f"\n  {line(name, 200)}" for name in [*files[:most], *rest])
    return f"These changed while a command ran. That was the command's doing, unless you saved them meanwhile:{names}"
