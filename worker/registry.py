"""All that the worker runs for Temporal."""

import asyncio
from collections.abc import Callable
from typing import Any

from vamp.activities.steps.dispatch import activities
from vamp.worker.sessions import Sessions
from vamp.workflows.session import SessionWorkflow

WORKFLOWS: list[type] = [SessionWorkflow]


def all_activities(sessions: Sessions) -> list[Callable[..., Any]]:
    return activities(sessions.host)


async def in_background(sessions: Sessions) -> None:
    """What runs for as long as the worker does, besides the sessions' watchdog. It never returns."""
    await asyncio.Event().wait()


def has_live_work(sessions: Sessions) -> bool:
    """Whether the service must stay for something other than a session."""
    return False
