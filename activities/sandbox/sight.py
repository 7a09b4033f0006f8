"""Where the machine keeps what a command finds at a path outside the session's folders."""

import os
import sys
from pathlib import Path

from vamp.activities.sandbox.backend import INNER_TEMP
from vamp.activities.sandbox.images import names_an_image
from vamp.activities.sandbox.layout import Layout, scratch_root
from vamp.activities.sandbox.paths import within
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.view import View


def in_container(setup: Setup) -> bool:
    return setup.wanted == "docker" or (setup.wanted == "auto" and names_an_image(setup))


def seen_at(setup: Setup, given: Path, real: Path) -> Path | None:
    """For a path as the model wrote it, and resolved. None if commands see nothing there."""
    layout = setup.layout(writable=False)
    if within(real, layout.temp):
        return real
    if within(given, INNER_TEMP) and (found := _kept(layout.temp, given.relative_to(INNER_TEMP))):
        return found
    if in_container(setup):
        shared = any(within(real, each.resolve()) for each in (*layout.read, *layout.roots))
        return real if shared and not within(scratch_root(), real) and not within(real, scratch_root()) else None
    view = View(setup.site, layout)
    if real in view.settings:
        return layout.stand_in(view.settings[real])
    if sys.platform == "linux" and (found := _written(view, layout, real)):
        return found
    # A search of a folder would reach what is hidden inside it.
    unseen = [scratch_root(), *(path for path, how in view.places.items() if how in ("hidden", "settings"))]
    if view.access(real) == "hidden" or within(real, scratch_root()) or any(within(each, real) for each in unseen):
        return None
    return real


def _written(view: View, layout: Layout, path: Path) -> Path | None:
    """What commands have put over a tool's folder, or in the project's own home folder."""
    if (access := view.access(path)) in ("installs", "caches") and (place := view.nearest(path)):
        return None if path.is_dir() else _kept(layout.changes(place), path.relative_to(place))
    if access == "hidden" and not path.is_dir():
        return next(filter(None, (_kept(layout.own(each), path.relative_to(each)) for each in path.parents)), None)
    return None


def _kept(folder: Path, name: Path) -> Path | None:
    """Commands write in the folder, so a link there may lead anywhere."""
    path = Path(os.path.realpath(folder / name))
    return path if within(path, folder) and path.exists() else None
