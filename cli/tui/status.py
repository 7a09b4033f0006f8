"""The last line: how the session runs, and what it has used."""

from typing import TYPE_CHECKING

from rich.text import Text

from vamp.cli.render.text import count, line
from vamp.cli.tui.menu import Panel

if TYPE_CHECKING:
    from vamp.cli.tui.story import Story
    from vamp.protocol.replies import Description

NEARLY_FULL = 0.8


class StatusBar(Panel):
    def redraw(self, story: Story | None, described: Description | None, mode: str, jobs: int) -> None:
        # Each has a rank: where they don't all fit, the highest goes first.
        left = [(0, Text("plan mode", "bold magenta") if mode == "plan" else Text(mode, "dim"))]
        if described:
            policy, bare = described.options.policy, described.sandbox == "none"
            left += [(1, Text(f"--{policy}", "yellow"))] * (policy != "default")
            left.append((2, Text(line(described.model, 40), "cyan")))
            left.append((1, Text("no sandbox", "red")) if bare else (5, Text(f"sandbox: {described.sandbox}", "dim")))
        left += [(3, Text(count(jobs, "job"), "yellow"))] * bool(jobs)
        right = (
            _usage(story, described)
            if story and (story.tree.spent.steps or story.tree.spent.cost)
            else [(7, Text("/help", "dim"))]
        )
        for rank in range(7, -1, -1):
            ends = [Text(" · ", "dim").join(_plain(text) for at, text in side if at <= rank) for side in (left, right)]
            if (space := self.room - ends[0].cell_len - ends[1].cell_len) >= 2:
                break
        self.draw([self.cut(Text.assemble(ends[0], " " * space, ends[1]))])


def _plain(text: Text) -> Text:
    """So that it doesn't take on the separator's dimness."""
    return Text.assemble(text, style="not dim")


def _usage(story: Story, described: Description | None) -> list[tuple[int, Text]]:
    from vamp.cli.render.usage import dollars, tokens

    spent, used, window = story.tree.spent, story.context_tokens, described and described.context_window
    if described and described.spent.steps > spent.steps:  # with sub-agents that are still at work
        spent = described.spent
    share = f"{used / window:.0%}" if window else tokens(used)
    parts = [
        (4, Text(f"context {share}", "yellow" if window and used / window > NEARLY_FULL else "dim")),
        (6, Text(f"↑{tokens(spent.input_tokens)} ↓{tokens(spent.output_tokens)}", "dim")),
    ]
    budget = f" of {dollars(described.options.budget)}" if described and described.options.budget else ""
    return parts if spent.cost is None else [*parts, (3, Text(dollars(spent.cost) + budget, "dim"))]
