"""Puts together what a tool and the gate get to know of a call."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from vamp.activities.base.intent import Intent
from vamp.activities.gate.confinement import Confinement
from vamp.activities.gate.gate import Verdict, judge
from vamp.activities.gate.locating import located
from vamp.activities.steps.agents import SubAgents
from vamp.activities.steps.family import ancestors
from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import Call, Tool


async def call_of(session: Session, id: str, operation: str, *, approved: bool = False) -> Call:
    root = [session, *await ancestors(session)][-1]  # a sub-agent's changes are undone with the turn that it is in
    languages = session.languages
    return Call(
        id=id,
        operation=session.operation(operation),
        approved=approved,
        planning=session.planning,
        feed=session.log.feed,
        workspace=languages.workspace,
        sandbox=languages.sandbox,
        turns=root.turns,
        languages=languages,
        library=session.library,
        agents=SubAgents(session),
    )


async def verdict_on(session: Session, tool: Tool[Any], intent: Intent) -> Verdict:
    choice = None if intent.command is None else await session.sandbox.choice()  # finding one may take a while
    confinement = Confinement(
        workspace=session.site.workspace,
        shared=(*session.site.added, session.site.project, *map(Path, session.config.sandbox.write)),
        policy=session.options.policy,
        planning=session.planning,
        online=session.config.sandbox.network_enabled,
        proxied=bool(choice and session.sandbox.is_proxied(choice)),
        hosts=tuple(session.config.sandbox.hosts),
        sandboxed=not choice or choice.confined,
        fault=choice.why if choice and not (choice.confined or choice.requested) else None,
    )
    intent = replace(intent, tool=intent.tool or tool.name, changes=intent.changes or tool.effect == "write")
    return judge(session.workspace.rules(), located(intent, confinement.workspace), confinement)
