"""What each key does. One place takes them all, in the order that they were pressed."""

from functools import partial

from textual.events import Key

from vamp.cli.render.text import clean
from vamp.cli.tui.layout import Layout
from vamp.cli.tui.link import Link
from vamp.cli.tui.menu import ENTER, STEPS
from vamp.cli.tui.switcher import choose_session


async def press(app: Layout, link: Link, key: Key) -> None:
    if app.picker.asking:
        app.picker.press(key)
        app.approval.wait_again()
    elif not (
        _complete(app, link, key.key) or _scroll(app, key.key) or app.approval.press(key) or _act(app, link, key.key)
    ):
        await app.prompt.press(key)
        link.suggest()


def paste(app: Layout, text: str) -> None:
    one_line = " ".join(clean(text[:10_000]).split())
    if app.picker.asking:
        app.picker.paste(one_line)
    elif not app.approval.paste(one_line):
        app.prompt.add(text)
        app.completions.close()


def _complete(app: Layout, link: Link, key: str) -> bool:
    menu = app.completions
    if not (chosen := menu.chosen):
        return False
    if key in STEPS:
        menu.step(STEPS[key])
    elif key == "escape":
        menu.close()
    elif key == "tab" or (key in ENTER and menu.takes_enter):
        app.prompt.add(chosen.text + " " * (not chosen.text.endswith("/")), chosen.replaces)
        menu.close()
        if key in ENTER and app.prompt.text.split() == [chosen.text] and chosen.text.startswith("/"):
            _send(app, link)
        link.suggest()
    else:
        return False
    return True


def _scroll(app: Layout, key: str) -> bool:
    conversation, pager = app.conversation, app.scrolled
    if key in ("pageup", "pagedown"):
        pager.page(1 if key == "pagedown" else -1)
    elif key in ("up", "down") and (conversation.locked or (conversation.top and not app.prompt.text)):
        pager.move(STEPS[key])
    elif key in ("ctrl+home", "ctrl+end") or (key in ("home", "end") and conversation.top and not app.prompt.text):
        pager.go((0, 0) if key.endswith("home") else None)
    elif key == "ctrl+f":
        conversation.set_lock(not conversation.locked)
    else:
        return False
    return True


def _act(app: Layout, link: Link, key: str) -> bool:
    match key:
        case "enter" | "ctrl+j" if app.prompt.before_cursor.endswith("\\"):
            app.prompt.add("\n", replacing=1)
        case "enter" | "ctrl+j":
            _send(app, link)
        case "up" | "down" | "ctrl+p" | "ctrl+n":
            app.completions.close()
            return app.prompt.recall(STEPS[key])
        case "tab":
            app.conversation.unfold(not app.conversation.expanded)
        case "shift+tab":
            link.enter("/mode", echo=False)
        case "ctrl+d":
            app.diff.display = not app.diff.display
        case "ctrl+s":
            link.aside(partial(choose_session, app, link))
        case "ctrl+z":
            app.action_suspend_process()
        case "ctrl+l":
            app.refresh()
        case "escape" | "ctrl+c":
            _interrupt(app, link, may_quit=key == "ctrl+c")
        case _:
            return False
    return True


def _send(app: Layout, link: Link) -> None:
    app.completions.close()
    if (text := app.prompt.take()).strip():
        link.enter(text)
    app.conversation.set_lock(False)


def _interrupt(app: Layout, link: Link, *, may_quit: bool) -> None:
    if link.working and not link.stopping:
        link.stop()
    elif app.screen.selections:
        app.screen.clear_selection()
    elif not may_quit:
        app.diff.display = False
        app.conversation.set_lock(False)
    elif app.prompt.text:
        app.prompt.take()
        app.completions.close()
    else:
        app.exit()
