"""What is off limits, to commands and file tools alike."""

import os
import re
from functools import lru_cache
from pathlib import Path

from vamp.activities.sandbox.repository import CONTROLS
from vamp.activities.steps.session import Session
from vamp.settings.home import cache_dir

CONTAINER_WORKSPACE = Path("/workspace")

_IN_HOME = (
    *(".vamp", ".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".vault-token", ".pgpass", ".my.cnf"),
    *(".aws", ".azure", ".kube", ".oci", ".docker", ".terraform.d/credentials.tfrc.json"),
    *(".npmrc", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json"),
    *(".local/share/opencode/auth.json", ".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains"),
    *(".Xauthority", ".mozilla", "Library/Cookies", "Library/Application Support/Google/Chrome"),
    *(".colima", ".lima", ".orbstack/run"),
    *(".bash_history", ".zsh_history", ".local/share/fish/fish_history"),
)
_IN_CONFIG = (
    *("gh", "glab-cli", "hub", "git/credentials", "gcloud", "doctl", "rclone", "op", "sops", "containers/auth.json"),
    *("github-copilot", "litellm", "google-chrome", "chromium"),
)
_NAMED_BY = (
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AWS_SHARED_CREDENTIALS_FILE",
    "KUBECONFIG",
    "GNUPGHOME",
    "SSH_AUTH_SOCK",
    "DOCKER_HOST",
)
_SYSTEM = ("/etc/shadow", "/etc/gshadow", "/etc/ssl/private")


def user_home(session: Session) -> Path:
    return Path(session.env.get("HOME") or Path.home())


def host_path(session: Session, text: str) -> Path:
    """An absolute path for one that the model wrote, or a command printed. Links and `..` are not resolved."""
    if text == "~" or text.startswith("~/"):
        return user_home(session) / text[2:]
    path = session.workspace / text
    # Where the host itself keeps the project under /workspace, such a path means what it says.
    ours = (session.workspace, *map(Path, session.options.add_dirs))
    if path.is_relative_to(CONTAINER_WORKSPACE) and not any(map(path.is_relative_to, ours)):
        return session.workspace / path.relative_to(CONTAINER_WORKSPACE)
    return path


def hidden_paths(session: Session) -> tuple[Path, ...]:
    """VAMP_HOME and the credential stores, whether or not they exist."""
    named = os.pathsep.join(session.env.get(name, "").removeprefix("unix://") for name in _NAMED_BY)
    return _hidden(session.home.root, user_home(session), session.env.get("XDG_CONFIG_HOME"), named)


def is_secret(session: Session, path: Path) -> bool:
    """Whether a resolved path may be neither read nor written."""
    return _folded(path).startswith(_prefixes(hidden_paths(session)))


def is_protected(session: Session, path: Path) -> bool:
    """Whether a resolved path may not be written, because it decides what later runs outside the sandbox."""
    parts = _folded(path).split("/")[:-1]
    if ".git" in parts:
        inside = parts[parts.index(".git") + 1 :]
        if not inside or inside[-1] == ".git" or inside[0] in CONTROLS:
            return True
        if inside[0] in ("modules", "worktrees") and any(part in CONTROLS for part in inside[2:]):
            return True
    linked = (Path(os.path.realpath(session.workspace / ".git" / name)) for name in ("hooks", "config"))
    return any(_folded(path).startswith(_folded(each)) for each in (*protected_paths(session), *linked))


def protected_paths(session: Session) -> tuple[Path, ...]:
    """Those outside any repository. They matter when the workspace holds the user's home, or the --config file."""
    return _protected(user_home(session), session.options.config)


@lru_cache(maxsize=16)
def _protected(home: Path, config: str | None) -> tuple[Path, ...]:
    return _with_targets([cache_dir(), home / ".gitconfig", home / ".config/git", *([Path(config)] if config else [])])


@lru_cache(maxsize=16)
def _hidden(vamp_home: Path, home: Path, config: str | None, named: str) -> tuple[Path, ...]:
    folders = dict.fromkeys((home / ".config", Path(config or home / ".config")))
    return _with_targets(
        [
            vamp_home,
            *(home / name for name in _IN_HOME),
            *(folder / name for folder in folders for name in _IN_CONFIG),
            *(
                Path(name)
                for name in (*named.split(os.pathsep), *_SYSTEM)
                if re.match("/[^/]", name) and name != os.devnull
            ),
        ]
    )


def _with_targets(paths: list[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(each for path in paths for each in (path, Path(os.path.realpath(path)))))


@lru_cache(maxsize=16)
def _prefixes(paths: tuple[Path, ...]) -> tuple[str, ...]:
    return tuple(map(_folded, paths))


def _folded(path: Path) -> str:
    """macOS, and Windows drives under WSL, ignore letter case."""
    return f"{path}/".casefold()
