"""The answers to an approval. What is asked stands at the end of the conversation, where it can scroll."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual.events import Key

from vamp.cli.render.answers import Answer
from vamp.cli.render.text import count, line
from vamp.cli.tui.menu import ENTER, STEPS, Panel, edited, field, typed
from vamp.cli.tui.prompt import Prompt

if TYPE_CHECKING:
    from vamp.protocol.events import InterruptRequest

QUIET_SECONDS = 0.6
_CHOICES = {
    "tool_approval": {"y": "Yes", "a": "Yes, always", "n": "No, and say why"},
    "plan_approval": {"y": "Yes, go ahead", "n": "No, and say what to change"},
}


class Approval(Panel):
    """No key that was meant for the draft answers it: it listens only after a pause, and only if there is no draft."""

    on_answer: Callable[[str, Answer], None]

    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self._prompt = prompt
        self.request: InterruptRequest | None = None
        self.answered: set[str] = set()
        self.wait_again()

    def wait_again(self) -> None:
        """For a pause, with nothing chosen."""
        self._since, self._chosen = time.monotonic(), "y"
        self._called = False  # with Tab, away from a draft
        self._held = ""  # a letter that may turn out to begin a message
        self._reason: str | None = None

    def ask(self, request: InterruptRequest | None) -> None:
        request = None if request and request.id in self.answered else request
        if (request and request.id) != (self.request and self.request.id):
            self.request = request
            self.wait_again()

    @property
    def listening(self) -> bool:
        quiet = time.monotonic() - max(self._since, self._prompt.edited_at) > QUIET_SECONDS
        return bool(self.request) and (self._called or self._reason is not None or (quiet and not self._prompt.text))

    @property
    def _choices(self) -> dict[str, str]:
        assert self.request
        can_save = bool(self.request.payload.rules)
        return {key: words for key, words in _CHOICES[self.request.kind].items() if key != "a" or can_save}

    def paste(self, text: str) -> bool:
        if self._reason is not None:
            self._reason += text
        return self._reason is not None

    def press(self, key: Key) -> bool:
        """Whether it took the key."""
        if not self.request:
            return False
        if self._reason is not None:
            return self._press_in_reason(key, self._reason)
        if key.key == "tab" and self._prompt.text:
            self._called = not self._called
            return True
        if not self.listening:
            return False
        keys, letter = list(self._choices), typed(key).lower()
        if letter and (self._held or letter not in keys):
            self._prompt.add(self._held)
            self.wait_again()
            return False
        if key.key in STEPS:
            self._chosen, self._held = keys[(keys.index(self._chosen) + STEPS[key.key]) % len(keys)], ""
        elif letter == "a":  # a rule lasts, so it takes Enter too
            self._chosen, self._held = letter, typed(key)
        elif letter or key.key in ENTER:
            self._choose(letter or self._chosen)
        else:
            return False
        return True

    def _press_in_reason(self, key: Key, reason: str) -> bool:
        if key.key in ENTER:
            self._send(Answer(False, reason.strip() or None))
        elif key.key == "escape":
            self._reason = None
        elif key.key in ("ctrl+c", "ctrl+d", "pageup", "pagedown"):
            return False
        else:
            self._reason = edited(reason, key)
        return True

    def _choose(self, choice: str) -> None:
        if choice == "n":
            self._chosen, self._reason = choice, ""
        else:
            self._send(Answer(True, always=choice == "a"))

    def _send(self, answer: Answer) -> None:
        assert self.request
        self.answered.add(self.request.id)
        self.on_answer(self.request.id, answer)
        self.ask(None)

    def redraw(self, lines_above: int, others: int) -> None:
        if not self.request:
            return self.draw([])
        plan = self.request.kind == "plan_approval"
        title = Text("Go ahead with this plan?" if plan else f"Allow {line(self.request.payload.tool)}?", "bold")
        if lines_above > 0:
            title.append(f"  {count(lines_above, 'more line')} above: Page Up", "not bold yellow")
        if others:
            title.append(f"  {others} more waiting", "not bold dim")
        if self._reason is not None:
            rows = self.wrapped(field("What should change? " if plan else "Why not? ", self._reason[-2 * self.room :]))
            hint = "Enter refuses, with or without a reason · Esc goes back"
        else:
            index = list(self._choices).index(self._chosen) if self.listening else None
            rows = self.rows([Text(f"{key}  {words}") for key, words in self._choices.items()], index, 3)
            hint = "Enter confirms · Esc stops the turn" + " · Ctrl+D shows the diff" * bool(self.request.payload.diff)
            if self._prompt.text:
                hint = "Tab goes back to your draft" if self._called else "Keys go to your draft · Tab comes here"
        return self.draw([*self.wrapped(title), *rows, self.cut(Text(hint, "dim"))])
