"""The model's todo list, while any of it is open."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vamp.cli.tui.menu import Panel

if TYPE_CHECKING:
    from vamp.protocol.parts import Todo


class Todos(Panel):
    def redraw(self, items: Sequence[Todo], *, running: bool) -> None:
        open_ones = [index for index, todo in enumerate(items) if todo.status != "completed"]
        if not open_ones:
            return self.draw([])
        from vamp.cli.render.tools import todos

        most = max(self.app.size.height // 6, 2) if running else 1
        first = max(min(open_ones[0] - running, len(items) - most), 0)
        lines = list(todos(items[first : first + most]).split())
        if len(items) > most:
            lines[-1].append(f"  ({len(items) - len(open_ones)} of {len(items)} done)", "dim not bold")
        return self.draw([self.cut(each) for each in lines])
