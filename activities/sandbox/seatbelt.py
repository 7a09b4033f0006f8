"""The OS sandbox of macOS: a profile for sandbox-exec."""

import asyncio
import json
from collections.abc import Iterable
from pathlib import Path

from vamp.activities.sandbox.backend import Channel, runner_arguments
from vamp.activities.sandbox.confining import OsSandbox
from vamp.activities.sandbox.environment import confined_environment
from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.local import BASH
from vamp.activities.sandbox.network.own_ports import own_ports
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.tool_settings import holds_credentials, without_credentials
from vamp.activities.sandbox.toolchains import cache_variables
from vamp.activities.sandbox.view import View

PROGRAM = "/usr/bin/sandbox-exec"

# Of the system's services, only those that cannot start a program or hand out a secret.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
    "com.apple.system.notification_center" "com.apple.system.logger" "com.apple.logd" "com.apple.bsd.dirhelper"
    "com.apple.FSEvents" "com.apple.PowerManagement.control"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow mach-lookup (global-name "com.apple.trustd" "com.apple.trustd.agent"))"""
_PRIVATE = tuple(map(Path, ("/Users", "/Volumes", "/private/tmp")))
_DOWNLOADS = {"CARGO_HOME": "cargo", "GOMODCACHE": "go-modules"}
_SETTINGS = {"GIT_CONFIG_GLOBAL": ".gitconfig", "NPM_CONFIG_USERCONFIG": ".npmrc"}


class Seatbelt(OsSandbox):
    title = "sandbox-exec"
    downloads_apart = True

    def environment(self, setup: Setup, layout: Layout) -> dict[str, str]:
        """Nothing can be mounted here, so variables lead tools to the project's caches and to their settings."""
        home, env = setup.site.user_home, confined_environment(setup, layout.temp)
        # The user's own downloads serve, read-only, until the project has some of its own.
        own = {name: each for name, each in _DOWNLOADS.items() if layout.network or (layout.cache / each).is_dir()}
        caches = {name: str(layout.cache / each) for name, each in (cache_variables() | own).items()}
        hooks = Path(env.get("PRE_COMMIT_HOME") or f"{env['XDG_CACHE_HOME']}/pre-commit")  # it works read-only
        env |= {"PRE_COMMIT_HOME": str(hooks)} if hooks.is_dir() else {}
        settings = {name: without_credentials(Path(env.get(name) or home / file)) for name, file in _SETTINGS.items()}
        copies = {name: str(layout.stand_in(text)) for name, text in settings.items() if text}
        return env | caches | copies | {"XDG_CACHE_HOME": str(layout.cache)}

    def settings(self, setup: Setup, layout: Layout) -> object:
        return super().settings(setup, layout), sorted(own_ports(setup.site.home))

    async def trial(self) -> list[str]:
        return [PROGRAM, "-p", _BASE, BASH, "-c", ":"]

    def wrap(self, setup: Setup, layout: Layout, argv: list[str]) -> list[str]:
        rules = profile(layout, View(setup.site, layout, argv[0]), closed=own_ports(setup.site.home))
        return [PROGRAM, "-p", rules, *argv]

    async def start(self, setup: Setup, layout: Layout, folder: Path) -> Channel:
        view = await asyncio.to_thread(View, setup.site, layout)
        rules = profile(layout, view, folder, own_ports(setup.site.home))
        argv = [PROGRAM, "-p", rules, BASH, *runner_arguments(folder / "spool")]
        return await self.spawn(argv, self.environment(setup, layout), folder)


def profile(layout: Layout, view: View, folder: Path | None = None, closed: Iterable[int] = ()) -> str:
    """A later rule overrides an earlier one."""
    scratch, roots = [layout.temp, layout.cache], layout.roots if layout.writable else ()
    harmless = [path for path in view.settings if not holds_credentials(path)]
    rules = [
        _BASE,
        *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed)),
        _rule("deny file-read-data", "subpath", _PRIVATE),
        _rule("allow file-read-data", "literal", layout.workspace.parents),  # tools list them to find their settings
        *(_sight(view, path) for path in sorted(view.places)),
        _rule("allow file-write*", "subpath", roots),
        _rule("deny file-write*", "subpath", map(Path, layout.protected)),
        _rule("deny file-read-data file-write* network-outbound", "subpath", layout.hidden),
        _rule("allow file-read-data file-write* network-bind network-inbound network-outbound", "subpath", scratch),
        _rule("allow file-read-data", "subpath", [layout.cache.with_suffix(".settings"), *harmless]),
        _rule("deny file-read*", "literal", view.settings.keys() - harmless),  # to a tool, they don't exist
        _rule("deny file-write-unlink", "literal", [*roots, *scratch, *layout.pins()]),
    ]
    if folder:
        rules += [
            _rule("allow file-read-data file-write*", "subpath", [folder / "spool"]),
            _rule("deny file-write-unlink", "literal", [folder / "spool"]),
            _rule("allow file-read-data file-write-data", "literal", [folder / "requests", folder / "bell"]),
        ]
    return "\n".join(filter(None, rules))


def _sight(view: View, path: Path) -> str:
    return _rule(f"{'deny' if view.places[path] == 'hidden' else 'allow'} file-read-data", "subpath", [path])


def _rule(action: str, kind: str, paths: Iterable[Path]) -> str:
    """A rule with no path would match everything, so there is none."""
    filters = [f"({kind} {json.dumps(str(path.resolve()), ensure_ascii=False)})" for path in paths]
    return f"({action} {' '.join(filters)})" if filters else ""
