"""The variables that a command gets."""

import fnmatch
import os
import re
from collections.abc import Container
from pathlib import Path

from vamp.activities.sandbox.setup import Setup
from vamp.settings.secrets.names import WITH_LOGIN, is_credential_name, is_harmless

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
_LOCAL_URL = re.compile(r"[\w+:]+://[^/\s@]*@(localhost|127\.0\.0\.1|\[::1\])(:\d+)?([/?][^\s@]*)?")
_ADDRESS_OF_PACKAGES = re.compile(
    r"(?i)^(PIP|UV|PDM|POETRY|NPM|PNPM|YARN|COREPACK|CARGO|CONDA)_.*(INDEX|REGISTR|CHANNEL|LINKS)|^GOPROXY$"
)
_OUTSIDE = re.compile(
    r"^(DBUS_|SSH_|GPG_|DOCKER_(HOST|CONTEXT|CONFIG|CERT|TLS)|VAMP_|GIT_CONFIG_(COUNT|VALUE|PARAM))"
    r"|^(WSL_INTEROP$|XDG_RUNTIME_DIR$|XAUTHORITY$)|DISPLAY$"
)
# These describe one terminal, or would change how the runner's bash behaves.
_SHELL = re.compile(
    r"^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|CDPATH|SHELLOPTS|POSIXLY_CORRECT|TMOUT|VAMP_COMMAND)$"
    r"|^(BASH|TMUX|TERM_|ITERM_|KITTY_|WEZTERM_)"
)
_UNMISSED = re.compile(rf"{_SHELL.pattern}|^(VAMP_|XDG_|DBUS_|SSH_(CLIENT|CONNECTION|TTY))")
_INTO_CONTAINER = re.compile(r"^(TZ|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|(?i:https?_proxy|no_proxy))$")
_ACROSS_MOUNTS = {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1", "UV_LINK_MODE": "copy"}
_WITHHELD = "VAMP_WITHHELD"


def open_environment(setup: Setup) -> dict[str, str]:
    """Outside a sandbox: the user's own, less the providers' keys."""
    env = setup.site.env
    withheld = {name: env[name] for name in env if name in setup.key_variables or _PROVIDER_KEY.search(name.upper())}
    keys = {key for key in withheld.values() if len(key) >= 16}
    kept = {
        name: value
        for name, value in setup.site.env.items()
        if name not in withheld and not _SHELL.search(name) and not any(key in value for key in keys)
    }
    return {"PATH": os.environ.get("PATH", os.defpath)} | kept | UNATTENDED


def confined_environment(setup: Setup, temp: Path) -> dict[str, str]:
    """In the OS sandbox: the user's own, with no credential."""
    kept = {
        name: WITH_LOGIN.sub("", value) if _ADDRESS_OF_PACKAGES.search(name) else value
        for name, value in open_environment(setup).items()
        if not (_OUTSIDE.search(name) or _is_credential(name, value))
    }
    kept |= _granted(setup)
    defaults = {"XDG_CACHE_HOME": str(setup.site.user_home / ".cache")}
    return defaults | kept | _ACROSS_MOUNTS | {"TMPDIR": str(temp), _WITHHELD: _lacking(setup, kept)}


def withheld_names(setup: Setup, shows_machine: bool) -> list[str]:
    nowhere = Path(os.devnull)
    env = confined_environment(setup, nowhere) if shows_machine else container_environment(setup, nowhere, nowhere)
    return env[_WITHHELD].split()


def container_environment(setup: Setup, home: Path, git_config: Path) -> dict[str, str]:
    """In Docker the toolchains are the image's, and so are their variables."""
    kept = {
        name: value
        for name, value in sorted(setup.site.env.items())
        if _INTO_CONTAINER.search(name) and not _PASSWORD_IN_URL.search(value)
    }
    kept |= _granted(setup)
    own = {"HOME": str(home), "USER": "vamp", "GIT_CONFIG_SYSTEM": str(git_config), "TMPDIR": "/tmp"}
    own[_WITHHELD] = _lacking(setup, {*kept, *own, *UNATTENDED, "PATH", "SHELL", "LANG"})
    return (
        kept | UNATTENDED | _ACROSS_MOUNTS | own | {"TAR_OPTIONS": "--no-same-owner"}
    )  # root there may not give files away


def _lacking(setup: Setup, kept: Container[str]) -> str:
    return " ".join(name for name in sorted(setup.site.env) if name not in kept and not _UNMISSED.search(name))


def _granted(setup: Setup) -> dict[str, str]:
    env = setup.site.env
    return {name: env[name] for pattern in setup.config.env for name in sorted(fnmatch.filter(env, pattern))}


def _is_credential(name: str, value: str) -> bool:
    if is_credential_name(name) and not is_harmless(name, value):
        return True
    if _ADDRESS_OF_PACKAGES.search(name):  # it passes without its login
        return False
    for_tests = _LOCAL_URL.fullmatch(value) and not name.upper().endswith("PROXY")
    return bool(_PASSWORD_IN_URL.search(value)) and not for_tests
