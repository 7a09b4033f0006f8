"""What the screen showed, moment by moment."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textual.app import App
from textual.strip import Strip

Screen = list[Strip]


def screen_of(app: App[Any]) -> Screen:
    """Each widget, drawn over its parent."""
    rows = list(app.screen.render_lines(app.size.region))
    for widget in app.screen.query("*"):
        shown = widget.region.intersection(app.size.region)
        for y, strip in enumerate(
            widget.render_lines(shown.translate(-widget.region.offset)) if shown else [], shown.y
        ):
            rows[y] = Strip.join([rows[y].crop(0, shown.x), strip, rows[y].crop(shown.right)])
    return rows


def text_of(screen: Screen) -> str:
    return "\n".join(row.text.rstrip() for row in screen)


@dataclass
class Frame:
    screen: Screen
    seconds: float = 0


class Film:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.scenes: dict[str, Screen] = {}
        self._shot_at = time.monotonic()

    @property
    def text(self) -> str:
        return text_of(self.frames[-1].screen) if self.frames else ""

    def shoot(self, app: App[Any]) -> None:
        screen, before, self._shot_at = screen_of(app), self._shot_at, time.monotonic()
        if self.frames:
            self.frames[-1].seconds += self._shot_at - before
        if text_of(screen) != self.text:
            self.frames.append(Frame(screen))

    def keep(self, app: App[Any], name: str, extra_seconds: float) -> None:
        self.shoot(app)
        self.frames[-1].seconds += extra_seconds
        self.scenes[name] = self.frames[-1].screen

    def save(self, folder: Path, *, gif: bool) -> list[Path]:
        from vamp.cli.demo.picture import Painter

        painter = Painter()
        files = [folder / f"{number}-{name}.png" for number, name in enumerate(self.scenes, 1)]
        for file, screen in zip(files, self.scenes.values(), strict=True):
            painter.paint(screen).save(file, optimize=True)
        if gif:
            files.append(folder / "demo.gif")
            pictures = (painter.paint(frame.screen) for frame in self.frames)
            durations = [max(round(frame.seconds * 1000), 20) for frame in self.frames]
            next(pictures).save(files[-1], save_all=True, append_images=pictures, duration=durations, loop=0)
        return files
