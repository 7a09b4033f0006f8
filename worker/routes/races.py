from datetime import UTC, datetime
from uuid import uuid7

from vamp.activities.steps.batches.attempts import logs_of, stop_attempts
from vamp.activities.steps.batches.races import folder_of, settle, standing
from vamp.activities.steps.family import live_children
from vamp.activities.steps.model import model_chain
from vamp.activities.steps.session import Session
from vamp.activities.workspace.checkpoints.worktrees import worktree_diff
from vamp.protocol import races as r
from vamp.protocol.batches import RACE, Attempt, Batch, Task, workflow_id
from vamp.protocol.errors import UsageError
from vamp.protocol.events import Event, InterruptRequest
from vamp.records.batches import find_race
from vamp.worker.routes.batches import launch, notices_for, vet
from vamp.worker.routes.table import Connection, route


@route
async def start_race(request: r.StartRace, connection: Connection) -> list[str]:
    sessions, flags = connection.sessions, request.flags
    if not 2 <= len(request.models) <= r.MOST_ATTEMPTS:
        raise UsageError(f"A race takes 2 to {r.MOST_ATTEMPTS} models, such as --models A,B. One may be named twice.")
    if request.first and not flags.get("until"):
        raise UsageError("--first needs a check to pass. Give one with --until.")
    if flags.get("model") or flags.get("add_dirs"):
        raise UsageError("A race takes --models in place of --model, and no --add-dir: its attempts would share that.")
    attempts = []
    for name in request.models:
        session = await vet(sessions, request, request.prompt, flags | {"model": name})
        attempts.append(Attempt(session=str(uuid7()), model=model_chain(session)[0].name, asked_for=name))
    ledger = sessions.host.ledger
    sessions.set_environment(request.id, request.env)
    if request.id not in ledger.batches.by_id:
        task, workflow = Task(prompt=request.prompt, options=session.options), workflow_id(RACE, request.id)
        now = datetime.now(UTC)
        ledger.save(
            Batch(id=request.id, workflow=workflow, created=now, task=task, attempts=attempts, first=request.first)
        )
    await launch(sessions, ledger.batches.by_id[request.id])
    return notices_for(session)


@route
async def show_race(request: r.ShowRace, connection: Connection) -> r.Standings:
    host, race = connection.sessions.host, _race(request, connection)
    logs = await logs_of(host, race)
    half_applied = bool(race.applying and race.problem)
    return r.Standings(
        id=race.id,
        # Taken before the rows, so that these are final. The user may have set an attempt to work again.
        over=half_applied or bool(race.ended and not race.applying and not any(log.tree.state.turn for log in logs)),
        half_applied=half_applied,
        settled=race.settled,
        applied=race.applied,
        problem=race.problem,
        until=race.task.options.until,
        attempts=[await standing(host, race, *each) for each in enumerate(race.attempts, 1)],
        asking=[event for log in logs for event in await _asking(host.session(log))],
    )


@route
async def diff_attempt(request: r.DiffAttempt, connection: Connection) -> str:
    return await worktree_diff(folder_of(_race(request, connection), request.number))


@route
async def settle_race(request: r.SettleRace, connection: Connection) -> None:
    await settle(connection.sessions.host, _race(request, connection), request.number)


@route
async def stop_race(request: r.StopRace, connection: Connection) -> None:
    await stop_attempts(connection.sessions.host, _race(request, connection))


def _race(request: r.RaceRequest, connection: Connection) -> Batch:
    return find_race(connection.sessions.host.ledger.batches, request.race)


async def _asking(session: Session) -> list[Event]:
    if session.state.turn and session.state.turn.approval:
        own = [next(event for event in reversed(session.events) if isinstance(event.data, InterruptRequest))]
    else:
        own = []
    return own + [event for child in await live_children(session) for event in await _asking(child)]
