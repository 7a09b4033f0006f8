"""The steps that call a model. Its reply is in the log before the activity ends, so no retry pays for it again."""

import asyncio
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from vamp.activities.models import choice
from vamp.activities.models.inputs import Dialogue, Situation, ToolSpec
from vamp.activities.steps.early import Early, EarlyReads
from vamp.activities.steps.family import spent_by_family
from vamp.activities.steps.session import Session
from vamp.activities.tools.registry import label, listed
from vamp.activities.tools.tool import Tool
from vamp.activities.workspace.git.opening import opening
from vamp.protocol.errors import VampError
from vamp.protocol.events import Billed, Compaction, Draft


async def call_model(session: Session, fallback: int) -> dict[str, Early]:
    """Returns the searches that began while the reply streamed, by the ids of their calls."""
    models = session.host.models
    repository, recalled, tools = await asyncio.gather(
        opening(session.workspace, session.sandbox),
        session.host.recalls.recall(session.library, session.events, session.notice),
        session.tools(),
    )
    specs = list(map(spec_of, listed(tools, patches=_writes_patches(session))))
    await session.record(*models.preamble(dialogue_of(session), situation_of(session), specs), *repository, *recalled)
    with closing(EarlyReads(session)) as early:
        message = await models.reply(replace(dialogue_of(session), hear=early.hear), fallback)
        for call in message.tool_calls:
            label(call, tools)
        await session.record(message)
        return early.hand_over(message.tool_calls)


async def summarize(session: Session, fallback: int) -> None:
    if compaction := await session.host.models.compact(dialogue_of(session), fallback=fallback, forced=True):
        await session.record(compaction)


async def compact(session: Session, keep: int | None, focus: str) -> Compaction:
    """As the user asks for it. The caller records the result."""
    if compaction := await session.host.models.compact(dialogue_of(session), keep, focus):
        return compaction
    raise VampError("The budget ran out before the summary was finished. Resume with a higher --budget.")


def model_chain(session: Session) -> list[choice.ChosenModel]:
    return choice.chain_for(session.config, session.env, _model_name(session))


def dialogue_of(session: Session) -> Dialogue:
    async def bill(id: str, billed: Billed) -> None:
        await session.log.append(session.log.tree.current, Draft.of(id, billed))

    async def in_budget() -> bool:
        budget = session.options.budget
        return budget is None or ((await spent_by_family(session.host, session.log)).cost or 0) < budget

    return Dialogue(
        session=session.id,
        model=_model_name(session),
        config=session.config,
        env=session.env,
        events=session.events,
        blobs=session.site.blobs,
        feed=session.log.feed,
        journal=session.operation("model"),
        bill=bill,
        in_budget=in_budget,
        effort=session.options.effort,
        tier=session.options.tier,
    )


def situation_of(session: Session) -> Situation:
    return Situation(
        workspace=session.site.workspace,
        project=session.site.project,
        add_dirs=session.options.add_dirs,
        persona=session.options.persona,
        profile=session.profile_name,
        prompt=session.profile.prompt,
        planning=session.planning,
        sub_agent=session.log.tree.start.parent is not None,
    )


def spec_of(tool: Tool[Any]) -> ToolSpec:
    return ToolSpec(tool.name, tool.description, tool.schema(), tool.instructions)


def _writes_patches(session: Session) -> bool:
    with suppress(VampError):  # the call itself says what is wrong with the model
        return model_chain(session)[0].family.edits != "search_replace"
    return False


def _model_name(session: Session) -> str | None:
    return session.options.model or session.profile.model
