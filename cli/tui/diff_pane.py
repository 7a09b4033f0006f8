"""The pending or the latest diff, beside the conversation or over it."""

from rich.text import Text

from vamp.cli.tui.pager import Pager, pieces


class DiffPane(Pager):
    def __init__(self) -> None:
        super().__init__(id="diff")
        self.display, self.locked = False, True
        self.border_subtitle = "Ctrl+D closes"
        self._shown: tuple[str, bool] | None = None

    def show_diff(self, patch: str, *, pending: bool) -> None:
        if not self.display or self._shown == (patch, pending):
            return
        from vamp.cli.render import tools

        self._shown = patch, pending
        self.border_title = f"{'Pending' if pending else 'Latest'} change {tools.diff_size(patch) if patch else ''}"
        self.top = 0, 0
        self.show(pieces(tools.diff(patch) if patch else Text("No file has been edited yet.", "dim"), gap=False))
