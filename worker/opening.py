"""Turns a request's flags into a session's options, and into the events that put them in force."""

from pathlib import Path

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.models.choice import check_key
from vamp.activities.models.tuning import check_tier, effort_notice
from vamp.activities.steps.model import model_chain
from vamp.activities.steps.session import Session
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags
from vamp.protocol.options import Options
from vamp.protocol.parts import Progress
from vamp.protocol.requests import Request
from vamp.protocol.state import State
from vamp.settings.extensions import persona
from vamp.settings.home import holds_home
from vamp.worker.sessions import Sessions

ONE_TURN = {"max_steps": None, "until": None}


def foresee(
    sessions: Sessions, log: SessionLog, request: Request, flags: Flags, *, starts_turn: bool = False
) -> Session:
    """The session as it would be under these flags. Raises for what only the user can mend."""
    state = log.tree.state if log.tree.events else State(options=Options(cwd=str(Path(request.cwd).resolve())))
    # `vamp` and `vamp run` always name a policy, and speak for the session's shell. Other commands only add to it.
    takes_over = "policy" in flags or not log.tree.events
    changes = (ONE_TURN if starts_turn else {}) | {name: flag for name, flag in flags.items() if name != "mode"}
    options = state.options.model_copy(update=changes)
    if not Path(options.cwd).is_dir():
        if not takes_over:
            raise folder_is_gone(log)
        options.cwd = str(Path(request.cwd).resolve())
    mode = flags.get("mode", state.progress.mode)
    progress = Progress(mode=mode, plan=state.progress.plan, todos=state.progress.todos)
    env = request.env if takes_over else sessions.environment(log.session) | request.env
    session = Session(sessions.host, log, State(options=options, progress=progress), env)

    options.max_turn_steps = session.config.limits.max_steps
    if options.budget is None:
        options.budget = session.config.limits.budget_usd
    options.add_dirs = [str(Path(folder).resolve()) for folder in options.add_dirs]
    if missing := [folder for folder in flags.get("add_dirs", []) if not Path(folder).is_dir()]:
        raise UsageError(f"--add-dir: {missing[0]} is not a folder.")
    if options.persona:
        persona(sessions.home, session.site.project, options.persona)
    return session


def check_models(session: Session) -> None:
    chain = model_chain(session)
    check_key(chain[0], session.env)
    check_tier(chain[0], session.options.tier)
    if session.options.budget is not None and (unpriced := [model.name for model in chain if not model.priced]):
        raise UsageError(f"A budget needs prices, and {unpriced[0]} has none. Give it a `price` in config.yaml.")


def check_folder(session: Session) -> None:
    if holds_home(folder := session.options.cwd, session.site.user_home) and not session.options.allow_home:
        raise UsageError(
            f"In {folder}, the model could read and change all your files. "
            "Start vamp in a project's folder, or pass --allow-home."
        )


def settings_for(session: Session, request: Request) -> list[e.Draft]:
    """What to record so that the log agrees with `foresee`."""
    log, mode = session.log, session.state.progress.mode
    datas: list[e.Data] = []
    if not log.tree.events:
        check_folder(session)
        start = e.SessionStart(model=model_chain(session)[0].name, mode=mode, options=session.options)
        return [e.Draft.of(stable_id(log.session, start.type), start)]
    if session.options != log.tree.state.options:
        datas.append(e.Settings(options=session.options))
    if mode != log.tree.state.progress.mode:
        datas.append(e.ModeSwitch(mode=mode))
    return [e.Draft.of(stable_id(request.id, data.type), data) for data in datas]


def model_notices(session: Session) -> list[str]:
    model = model_chain(session)[0]
    return list(filter(None, [model.notice, effort_notice(model, session.options.effort)]))


def folder_is_gone(log: SessionLog) -> UsageError:
    folder = log.tree.state.options.cwd
    return UsageError(f"{folder} is gone. If it has moved, run `vamp --resume {log.session}` in its new place.")
