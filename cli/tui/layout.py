"""The widgets, and how other threads reach them."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal
from textual.widgets import Static

from vamp.cli.render.console import THEME
from vamp.cli.tui.activity import Activity
from vamp.cli.tui.approval import Approval
from vamp.cli.tui.completions import Completions
from vamp.cli.tui.diff_pane import DiffPane
from vamp.cli.tui.driver import Terminal, write_to_terminal
from vamp.cli.tui.pager import Pager
from vamp.cli.tui.picker import Picker
from vamp.cli.tui.prompt import Prompt
from vamp.cli.tui.status import StatusBar
from vamp.cli.tui.todos import Todos


class Layout(App[None]):
    """It uses the terminal's own colours and background, and so suits a light one as well as a dark one."""

    CSS_PATH = Path(__file__).with_name("layout.tcss")
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]

    def __init__(self) -> None:
        super().__init__(driver_class=Terminal, ansi_color=True)
        self.theme = "ansi-dark"
        self.console.push_theme(THEME)
        self.error_console.quiet = True  # a crash would print each frame's variables, and a request holds keys
        self.failure: Exception | None = None
        self._posted: deque[Callable[[], object]] = deque()
        self._wake: Callable[[], object] | None = None
        self._awake = self._watched = False
        self.conversation, self.diff, self.todos = Pager(id="conversation"), DiffPane(), Todos()
        self.activity, self.status, self.picker = Activity(), StatusBar(), Picker()
        self.prompt, self.completions = Prompt(), Completions()
        self.approval = Approval(self.prompt)
        self._entry = Horizontal(Static("❯", id="mark"), self.prompt, id="entry")

    def compose(self) -> ComposeResult:
        yield Container(self.conversation, self.diff, id="panes")
        yield from (self.activity, self.todos, self.approval, self.picker, self.completions, self._entry, self.status)

    @property
    def scrolled(self) -> Pager:
        """The pane that keys scroll. An approval that is no diff is read in the conversation."""
        request = self.approval.request
        return self.diff if self.diff.display and (not request or request.payload.diff) else self.conversation

    def post(self, action: Callable[[], object]) -> None:
        """From any thread. What comes within one frame is drawn once."""
        self._posted.append(action)
        if self._wake and not self._awake:
            self._awake = True
            with suppress(RuntimeError):  # the loop has closed
                self._wake()

    def on_app_focus(self) -> None:
        self._watched = True

    def on_app_blur(self) -> None:
        self._watched = False

    def announce(self, news: str) -> None:
        """A bell and a desktop notice, unless the terminal has said that it has the user's attention."""
        if not (self._watched or self.is_headless):
            write_to_terminal(f"\x1b]9;vamp: {news}\x1b\\")
            self.bell()

    def crash(self, error: Exception) -> None:
        raise error

    def bell(self) -> None:
        """Textual rings it while it handles a crash, and has no other public sign of one."""
        if self.return_code == 1 and isinstance(error := sys.exception(), Exception):
            self.failure = self.failure or error
        super().bell()
