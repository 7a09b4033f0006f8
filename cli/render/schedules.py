"""Schedules and their runs, for `vamp schedule list`."""

from typing import Any
from zoneinfo import ZoneInfo

from vamp.cli.render.listings import SHORT_ID
from vamp.cli.render.text import line
from vamp.protocol.batches import Batch
from vamp.protocol.schedules import Schedule

RUNS_SHOWN = 5
Row = dict[str, Any]


def rows(schedules: list[Schedule], batches: list[Batch]) -> list[Row]:
    found = []
    for schedule in schedules:
        zone, due = ZoneInfo(schedule.timezone), schedule.due(batches)
        found.append(
            schedule.model_dump(include={"id", "cron", "timezone"})
            | {"prompt": schedule.task.prompt, "cwd": schedule.task.options.cwd}
            | {"next": due and due.astimezone(zone).isoformat()}
            | {"runs": [_run(run, zone) for run in reversed(schedule.runs(batches))]}
        )
    return found


def _run(run: Batch, zone: ZoneInfo) -> Row:
    [attempt] = run.attempts
    return {
        "started": run.created.astimezone(zone).isoformat(timespec="seconds"),
        "session": None if attempt.error else attempt.session,
        "status": (run.end.outcome if run.end else "failed") if run.ended else "running",
        "branch": run.branch if run.commit else None,
        "reason": attempt.error or run.problem or (run.end.reason if run.end else ""),
    }


def lines(row: Row) -> list[str]:
    heading = f"{row['id'][:SHORT_ID]}  {row['cron']} ({row['timezone']})  {line(row['prompt'], 80)}"
    found = [heading, f"  in {line(row['cwd'])}" + (f", next at {short_time(row['next'])}" if row["next"] else "")]
    for run in row["runs"][:RUNS_SHOWN]:
        result = run["branch"] or ("no changes" if run["status"] == "done" and not run["reason"] else "")
        session = run["session"] and f"session {run['session'][:SHORT_ID]}"
        parts = (short_time(run["started"]), f"{run['status']:7}", session, result, line(run["reason"], 400))
        found.append("  " + "  ".join(filter(None, parts)))
    return found


def short_time(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
