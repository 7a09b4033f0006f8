"""Tries a model in a short conversation that takes the same path as a session's, and is kept only in memory."""

import asyncio
import io
import secrets
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid7

from vamp import __version__
from vamp.activities.models.access import Access
from vamp.activities.models.call import Caller
from vamp.activities.models.choice import ChosenModel, chain_for
from vamp.activities.models.conversation import Conversation
from vamp.activities.models.inputs import Dialogue, ToolSpec
from vamp.activities.models.prompt.tools import definition
from vamp.activities.models.reply import reply
from vamp.protocol import events as e
from vamp.protocol.failures import ModelError
from vamp.protocol.parts import Image, Spent
from vamp.protocol.probe import Finding, Report

FILLER_TOKENS = 5000  # some providers cache no prompt under 4,096
FILLER = "This line only makes the prompt long enough for a cache.\n"  # of 12 tokens
COLOURS = ("red", "green", "blue", "yellow")
UNLOCK = ToolSpec(
    "unlock",
    "Gives the password for a code.",
    {"type": "object", "properties": {"code": {"type": "integer"}}, "required": ["code"]},
)
TASK = (
    "The code is the smallest number above 1,000 that leaves 3 when divided by 7, and 5 when divided by 11. "
    "Think it through, call `unlock` with it, and then tell me the password."
)


async def probe(access: Access, dialogue: Dialogue) -> Report:
    """Nothing is retried, and no fallback is asked: either would hide what the user wants to know."""
    model = chain_for(dialogue.config, dialogue.env, dialogue.model)[0]
    talk = _Talk(access, dialogue)
    window = model.context_window or 4 * FILLER_TOKENS
    filler = FILLER * (min(FILLER_TOKENS, window // 4) // 12)
    talk.add(e.SystemPrompt(content=f"Be brief.\n{filler}", tools=[definition(UNLOCK)]))
    findings = []
    for name, check in {"tools": _tools, "image": _image}.items():
        before = talk.events.copy()
        try:
            findings.append(await check(talk, model))
        except ModelError as error:
            findings.append(Finding(name=name, verdict="fail", detail=error.failure.reason))
            if error.failure.kind in ("no_key", "rejected"):
                break
            talk.go_back(before)
    if talk.replies:
        findings += [_reasoning(talk.replies), _cache(talk.replies)]
    if given_up := talk.conversation.conceded.get(model.name, {}).keys() - {"images"}:
        detail = f"The provider refused these, so vamp does without: {', '.join(sorted(given_up))}."
        findings.append(Finding(name="requests", verdict="warn", detail=detail))
    spent = talk.spent
    return Report(
        findings=findings, calls=spent.steps, tokens=spent.input_tokens + spent.output_tokens, cost=spent.cost
    )


class _Talk:
    def __init__(self, access: Access, dialogue: Dialogue) -> None:
        self._access, self.dialogue = access, replace(dialogue, bill=self._bill)
        self.conversation = Conversation()
        self.events: list[e.Event] = []
        self.replies: list[e.AssistantMessage] = []
        self.spent = Spent()

    def add(self, data: e.Data) -> None:
        place = {"parentUuid": self.events[-1].uuid if self.events else None, "branch": 1, "seq": len(self.events) + 1}
        origin = {"sessionId": self.dialogue.session, "cwd": "", "gitBranch": None, "version": __version__}
        what = {"type": data.type, "data": data, "uuid": str(uuid7()), "timestamp": datetime.now(UTC)}
        self.events.append(event := e.Event.model_validate(place | origin | what))
        self.conversation.add(event)

    def go_back(self, events: list[e.Event]) -> None:
        conceded, self.conversation, self.events = self.conversation.conceded, Conversation(), events
        self.conversation.conceded = conceded
        for event in events:
            self.conversation.add(event)

    async def ask(self, *said: e.Data) -> e.AssistantMessage:
        for data in said:
            self.add(data)
        message = await reply(Caller(self.dialogue, self._access), self.conversation, 0)
        self.add(message)
        self.replies.append(message)
        self.spent = self.spent.plus(message.usage, steps=1)
        return message

    async def _bill(self, id: str, billed: e.Billed) -> None:
        self.spent = self.spent.plus(billed.usage, steps=1)


async def _tools(talk: _Talk, model: ChosenModel) -> Finding:
    first = await talk.ask(e.UserMessage(content=TASK))
    if not model.config.capabilities.supports_tools:
        return Finding(name="tools", verdict="skip", detail="`supports_tools` is false, so it can only talk.")
    if not any(call.name == UNLOCK.name and "code" in call.args for call in first.tool_calls):
        wrote = " ".join(call.error or f"{call.name}({call.args})" for call in first.tool_calls) or first.content
        return Finding(name="tools", verdict="fail", detail=f"Asked to call a tool, it wrote: {_short(wrote)}")
    password = secrets.token_hex(3)
    results = (
        e.ToolResult(tool_call_id=call.id, tool_name=call.name, status="success", content=f"Password: {password}")
        for call in first.tool_calls
    )
    if password not in (answer := (await talk.ask(*results)).content):
        return Finding(name="tools", verdict="fail", detail=f"It ignored the tool's result, and said: {_short(answer)}")
    return Finding(name="tools", verdict="ok", detail="It called a tool, and read the result.")


async def _image(talk: _Talk, model: ChosenModel) -> Finding:
    if not model.sees:
        return Finding(name="image", verdict="skip", detail="It takes no images. If it does, set `supports_vision`.")
    left, right = colours = secrets.SystemRandom().sample(COLOURS, 2)
    blob = await asyncio.to_thread(lambda: talk.dialogue.blobs.put(_picture(left, right)))
    image = Image(name="picture.png", media_type="image/png", blob=blob)
    answer = (await talk.ask(e.UserMessage(content="Name this picture's two colours.", images=[image]))).content
    if {colour for colour in COLOURS if colour in answer.lower()} == set(colours):
        return Finding(name="image", verdict="ok", detail="It named a picture's colours.")
    notices = [notice.text for notice in talk.dialogue.feed.take_unseen()]
    detail = notices[0] if notices else f"Shown {left} and {right}, it said: {_short(answer)}"
    return Finding(name="image", verdict="fail", detail=detail)


def _reasoning(replies: list[e.AssistantMessage]) -> Finding:
    if any(each.reasoning_content for each in replies):
        return Finding(name="reasoning", verdict="ok", detail="It showed its reasoning.")
    return Finding(
        name="reasoning", verdict="warn", detail="It showed none. If it can reason, set `supports_reasoning`."
    )


def _cache(replies: list[e.AssistantMessage]) -> Finding:
    if len(replies) < 2:
        return Finding(name="cache", verdict="skip", detail="That takes two replies.")
    usage = max((each.usage for each in replies[1:]), key=lambda usage: usage.cached_tokens)
    if usage.cached_tokens:
        detail = f"{usage.cached_tokens:,} of {usage.input_tokens:,} tokens were read from it."
        return Finding(name="cache", verdict="ok", detail=detail)
    return Finding(
        name="cache", verdict="warn", detail="No read was reported, so each step may pay for the whole prompt."
    )


def _picture(left: str, right: str) -> bytes:
    from PIL.Image import new

    picture = new("RGB", (128, 64), left)
    picture.paste(right, (64, 0, 128, 64))
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _short(text: str) -> str:
    return " ".join(text.split())[:200] or "nothing"
