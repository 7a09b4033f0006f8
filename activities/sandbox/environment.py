"""The variables that a command gets."""

import os
import re
from pathlib import Path

from vamp.activities.base.credentials import is_credential_name
from vamp.activities.sandbox.setup import Setup
from vamp.protocol.errors import UsageError
from vamp.settings.userfiles import read_text

# Nothing may wait for a person.
UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # keeps a prepared message, as in `git rebase --continue`, and aborts on an empty one
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",
}

_PROVIDER_KEY = re.compile(r"_API_?(KEY|TOKEN)$|^ANTHROPIC_.*TOKEN|^AWS_BEARER_|^AZURE_.*(TOKEN|SECRET)|^VERTEX.*CRED")
_PASSWORD_IN_URL = re.compile(r"://[^/\s@]*:[^/\s@]+@")
_OUTSIDE = re.compile(
    r"^(DBUS_|SSH_|GPG_|DOCKER_|VAMP_|GIT_CONFIG_(COUNT|VALUE|PARAM)|WSL_INTEROP$|XDG_RUNTIME_DIR$|XAUTHORITY$)|DISPLAY$"
)
# These describe one terminal, or would change how the runner's bash behaves.
_SHELL = re.compile(
    r"^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|CDPATH|ENV|SHELLOPTS|POSIXLY_CORRECT|TMOUT|VAMP_COMMAND)$"
    r"|^(BASH|TMUX|TERM_|ITERM_|KITTY_|WEZTERM_)"
)
_INTO_CONTAINER = re.compile(r"^(TZ|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|(?i:https?_proxy|no_proxy))$")
_ACROSS_MOUNTS = {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1", "UV_LINK_MODE": "copy"}
_CACHES = {
    "XDG_CACHE_HOME": "",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
    "CCACHE_DIR": "ccache",
    "GRADLE_USER_HOME": "gradle",
}
_DOWNLOADS = {"CARGO_HOME": "cargo", "GOMODCACHE": "go-modules"}


def open_environment(setup: Setup) -> dict[str, str]:
    """Outside a sandbox: the user's own, less the providers' keys."""
    withheld = {name for name in setup.site.env if name in setup.key_variables or _PROVIDER_KEY.search(name.upper())}
    keys = {setup.site.env[name] for name in withheld if len(setup.site.env[name]) >= 16}
    kept = {
        name: value
        for name, value in setup.site.env.items()
        if name not in withheld and not _SHELL.search(name) and not any(key in value for key in keys)
    }
    return {"PATH": os.environ.get("PATH", os.defpath)} | kept | UNATTENDED


def confined_environment(setup: Setup, temp: Path, cache: Path, network: bool) -> dict[str, str]:
    """In the OS sandbox: the user's toolchains, with no credential, and with caches that nothing outside runs from."""
    kept = {
        name: value
        for name, value in open_environment(setup).items()
        if not (is_credential_name(name) or _OUTSIDE.search(name) or _PASSWORD_IN_URL.search(value))
    }
    # The user's own downloads serve, read-only, until the project has some of its own.
    downloads = {name: folder for name, folder in _DOWNLOADS.items() if network or os.path.isdir(f"{cache}/{folder}")}
    caches = {name: os.path.join(cache, folder) for name, folder in (_CACHES | downloads).items()}
    return (_npm_registry(setup) if network else {}) | kept | caches | _ACROSS_MOUNTS | {"TMPDIR": str(temp)}


def container_environment(setup: Setup, home: Path, git_config: Path) -> dict[str, str]:
    """In Docker the toolchains are the image's, and so are their variables."""
    kept = {
        name: value
        for name, value in sorted(setup.site.env.items())
        if _INTO_CONTAINER.search(name) and not _PASSWORD_IN_URL.search(value)
    }
    own = {"HOME": str(home), "USER": "vamp", "GIT_CONFIG_SYSTEM": str(git_config), "TMPDIR": "/tmp"}
    return (
        kept | UNATTENDED | _ACROSS_MOUNTS | own | {"TAR_OPTIONS": "--no-same-owner"}
    )  # root there may not give files away


def _npm_registry(setup: Setup) -> dict[str, str]:
    """~/.npmrc is hidden for its tokens, but the mirror that it names is no secret."""
    try:
        text = read_text(setup.site.user_home / ".npmrc")
    except OSError, UsageError:
        return {}
    found = re.findall(r"""(?m)^\s*registry\s*=\s*["']?(https?://[^\s"'@]+)["']?\s*$""", text)
    named = any(name.lower() == "npm_config_registry" for name in setup.site.env)
    return {"npm_config_registry": found[-1]} if found and not named else {}
