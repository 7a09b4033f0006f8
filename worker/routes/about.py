"""Requests that only look."""

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.models.tuning import efforts_of
from vamp.activities.steps.family import spent_by
from vamp.activities.steps.model import model_chain
from vamp.activities.steps.session import Session
from vamp.protocol import listings
from vamp.protocol import requests as r
from vamp.protocol.config import Config
from vamp.protocol.replies import Description
from vamp.settings.trust import trust_notices
from vamp.worker.opening import check_models, foresee, model_notices
from vamp.worker.routes.table import Connection, route
from vamp.worker.workflows import patiently


@route
async def describe(request: r.Describe, connection: Connection) -> Description:
    session = await foreseen(request, connection)
    check_models(session)
    model, sandbox, log = model_chain(session)[0], await session.sandbox.choice(), session.log
    return Description(
        options=session.options,
        model=model.name,
        models=list(session.config.models),
        sandbox=sandbox.name,
        context_window=model.context_window,
        efforts=list(efforts_of(model)),
        spent=await spent_by(connection.sessions.host.session(log)) if log.tree.events else log.tree.spent,
        notices=[
            *model_notices(session),
            *trust_notices(session.home, session.site.project),
            *([] if sandbox.confined or sandbox.requested else [sandbox.why]),
        ],
    )


@route
async def tools(request: r.ListTools, connection: Connection) -> list[listings.Tool]:
    offered = await (await foreseen(request, connection)).tools()
    return [{"name": tool.name, "description": tool.description} for tool in offered]


@route
async def config(request: r.ShowConfig, connection: Connection) -> Config:
    return (await foreseen(request, connection)).config


@route
async def check_sandbox(request: r.CheckSandbox, connection: Connection) -> listings.Sandbox:
    choice = await (await foreseen(request, connection)).sandbox.choice()
    return {
        "name": choice.name,
        "why": choice.why,
        "works": not choice.broken and (choice.confined or choice.requested),
    }


@route
async def ping(request: r.Ping, connection: Connection) -> bool:
    return await patiently(connection.sessions.workflows.client.service_client.check_health)


@route
async def handover(request: r.Handover, connection: Connection) -> dict[str, dict[str, str]]:
    return connection.sessions.environments.known


async def foreseen(request: r.Inquiry, connection: Connection) -> Session:
    sessions = connection.sessions
    log = await sessions.find(request.session) if request.session else SessionLog(sessions.home, request.id)
    return foresee(sessions, log, request, request.flags)
