"""A session's current branch as entries, kept up to date from its updates. It knows no widget."""

import time

from rich.console import RenderableType
from rich.text import Text

from vamp.cli.render import tools
from vamp.cli.render.text import clean, line
from vamp.cli.render.transcript import remark
from vamp.cli.render.underway import Underway
from vamp.cli.tui.entries import Hanging, Message, Reply, Thought, Tool
from vamp.cli.tui.pager import Entry, pieces
from vamp.protocol import events as e
from vamp.protocol import live
from vamp.protocol.parts import Progress
from vamp.protocol.tree import Tree


class Story:
    def __init__(self, session: str, tree: Tree, opening: Entry) -> None:
        self.session, self.tree, self._opening = session, tree, opening
        self._question: tuple[str, Entry | None] = "", None
        self.lost = False  # the service was stopped, or gave up
        self._tell_again()

    @property
    def running(self) -> bool:
        return self.underway.since is not None and not self.lost

    @property
    def progress(self) -> Progress:
        return self.tree.state.progress if self.tree.events else Progress()

    @property
    def approval(self) -> e.InterruptRequest | None:
        """The oldest that is pending."""
        return next((request for _, request in self.underway.approvals.values()), None)

    def entries(self, outgoing: list[str]) -> list[Entry]:
        thinking = [Thought(self.underway.reasoning, live=True)] if self.underway.reasoning.strip() else []
        waiting = [self._outgoing(text) for text in outgoing]
        entries = [*self._settled, *thinking, *self._reply.entries(self.underway.text), *waiting]
        if self.approval and (question := self.question()):
            own = self.underway.approvals[self.approval.id][0] == self.session
            if own and entries[-1] is self._tools.get(self.approval.payload.call_id):
                entries.pop()  # the question says the same, and more
            entries.append(question)
        return entries

    def question(self) -> Entry | None:
        if not (request := self.approval):
            return None
        if self._question[0] != request.id:
            sub_agent = self.underway.approvals[request.id][0] != self.session
            self._question = request.id, Entry(tools.approval(request, sub_agent=sub_agent))
        return self._question[1]

    def print(self, content: RenderableType, *, gap: bool = True) -> None:
        if type(last := self._settled[-1]) is Entry and last.content(False) == content:
            return  # such as one fault, met by two requests
        self._settled += pieces(content, gap=gap) if isinstance(content, Text) else [Entry(content, gap=gap)]

    def take(self, update: live.Update) -> str | None:
        """Gives the news that deserves a bell, if this is any."""
        self.underway.reconnecting, self.lost = False, isinstance(update, live.Lost)
        match update:
            case live.Recorded(event=event):
                return self._take_event(event)
            case live.Notice(text=text):
                self.print(Text(clean(text), "yellow"))
            case live.Lost(message=message):
                self.print(Text(clean(message), "red"))
            case live.ReplyStarted():
                self._reply = Reply()
        self.underway.take(update)
        if isinstance(update, live.ToolOutput) and (tool := self._tools.get(update.call_id)):
            tool.output = self.underway.output[update.call_id]
            tool.changed()
        return None

    def _take_event(self, event: e.Event) -> str | None:
        data, asked = event.data, set(self.underway.approvals)
        if event.session != self.session:
            self.underway.record(event)
        elif event.uuid not in self.tree.by_uuid:
            branch = self.tree.current if self.tree.events else event.branch
            self.tree.add(event)
            if isinstance(data, e.Jump) or event.branch != branch:
                self._tell_again()
            else:
                self._tell(event)
            if isinstance(data, e.TurnEnd) and data.outcome != "stopped":
                return "The turn is done." if data.outcome == "done" else "The turn did not finish."
        return "An approval is waiting." if self.underway.approvals.keys() - asked else None

    def _tell_again(self) -> None:
        self.underway, self._reply = Underway(self.session), Reply()
        self.context_tokens, self.latest_diff = 0, ""
        self.jobs_started = 0
        self._settled: list[Entry] = [self._opening]
        self._tools: dict[str, Tool] = {}
        for event in self.tree.path() if self.tree.events else []:
            if isinstance(event.data, e.Reminder) and event.data.source == "shell":  # live, its sender prints it
                self.print(Text(clean(event.data.content).strip(), "dim"))
            self._tell(event)
        if turn := self.tree.events and self.tree.state.turn:
            self.underway.since = time.monotonic() - (time.time() - self.tree.by_uuid[turn.id].timestamp.timestamp())
        else:  # a fork may have cut the path in the middle of a turn
            self.underway = Underway(self.session)

    def _tell(self, event: e.Event) -> None:
        match data := event.data:
            case e.UserMessage():
                self._settled.append(Message(data))
            case e.AssistantMessage():
                self._tell_reply(data)
            case e.ToolResult():
                self._tell_result(data)
            case e.Retry():
                self._reply = Reply()
            case e.TurnEnd():
                self._keep_partial_reply()
            case e.Compaction():
                self.context_tokens = data.tokens_after
        if not _shows_elsewhere(data) and (text := remark(data)):
            self.print(text, gap=not isinstance(data, e.InterruptResponse))
        self.underway.record(event)

    def _tell_reply(self, message: e.AssistantMessage) -> None:
        if message.reasoning_content.strip():
            self._settled.append(Thought(message.reasoning_content))
        self._settled += Reply().entries(message.content)
        self._reply, self._tools = Reply(), {}
        self.context_tokens = message.usage.input_tokens + message.usage.output_tokens or self.context_tokens
        for call in message.tool_calls:
            self._tools[call.id] = Tool(call, gap=not isinstance(self._settled[-1], Tool))
            self._settled.append(self._tools[call.id])

    def _tell_result(self, result: e.ToolResult) -> None:
        self.latest_diff = result.details.diff or self.latest_diff
        if tool := self._tools.get(result.tool_call_id):
            tool.result, tool.output = result, ""
            tool.changed()
            self.jobs_started += bool(tool.call.args.get("background")) and result.status == "success"

    def _keep_partial_reply(self) -> None:
        self._settled += self._reply.entries(self.underway.text)
        self._reply, self.underway.text = Reply(), ""

    def _outgoing(self, text: str) -> Entry:
        note = "  (goes in at the next step)" if self.running else ""
        return Entry(Hanging(Text("❯ ", "dim"), Text(line(text) + note, "dim")))


def _shows_elsewhere(data: e.Data) -> bool:
    """A wait counts down over the prompt, and a call's own line says how it was answered."""
    match data:
        case e.Retry(fallback=0) | e.InterruptResponse(always=False) | e.Reminder(source="shell"):
            return True
    return False
