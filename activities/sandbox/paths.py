"""What is off limits, to commands and file tools alike."""

import errno
import os
import re
from functools import lru_cache
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.repository import CONTROLS
from vamp.settings.home import cache_dir

CONTAINER_WORKSPACE = Path("/workspace")
HOW_TO_SHOW = "Ask the user to list it under sandbox.read in config.yaml, or to pass --add-dir."

_IN_HOME = (
    *(".vamp", ".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".vault-token", ".pgpass", ".my.cnf"),
    *(".aws", ".azure", ".kube", ".oci", ".docker", ".terraform.d/credentials.tfrc.json"),
    *(".npmrc", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json"),
    *(".local/share/opencode/auth.json", ".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains"),
    *(".Xauthority", ".mozilla", "Library/Cookies", "Library/Application Support/Google/Chrome"),
    *(".colima", ".lima", ".orbstack/run"),
    *(".bash_history", ".zsh_history", ".local/share/fish/fish_history", ".python_history", ".node_repl_history"),
    *(".psql_history", ".mysql_history", ".sqlite_history", ".rediscli_history", ".local/share/atuin", ".viminfo"),
    *(".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties", ".yarnrc.yml", ".s3cfg", ".pki"),
    *(".thunderbird", ".librewolf", ".var/app", "snap", ".cache/mozilla", ".cache/google-chrome", ".cache/chromium"),
    *("Library/Application Support/Firefox", "Library/Application Support/BraveSoftware", "Library/Safari"),
    *("Library/Application Support/Microsoft Edge", "Library/Mail", "Library/Messages", "Library/Containers"),
)
_IN_CONFIG = (
    *("gh", "glab-cli", "hub", "git/credentials", "gcloud", "doctl", "rclone", "op", "sops", "containers/auth.json"),
    *("github-copilot", "litellm", "google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera"),
    *("Slack", "Signal", "discord", "1Password", "Bitwarden", "pypoetry/auth.toml"),
)
_NAMED_BY = (
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AWS_SHARED_CREDENTIALS_FILE",
    "KUBECONFIG",
    "GNUPGHOME",
    "SSH_AUTH_SOCK",
    "DOCKER_HOST",
)
_MOST_STEPS = 1000
_SYSTEM = ("/etc/shadow", "/etc/gshadow", "/etc/ssl/private")


def host_path(site: Site, text: str) -> Path:
    """An absolute path for one that the model wrote, or a command printed. Links and `..` are not resolved."""
    if text == "~" or text.startswith("~/"):
        return site.user_home / text[2:]
    path = site.workspace / text
    # Where the host itself keeps the project under /workspace, such a path means what it says.
    if path.is_relative_to(CONTAINER_WORKSPACE) and not any(map(path.is_relative_to, site.folders)):
        return site.workspace / path.relative_to(CONTAINER_WORKSPACE)
    return path


def within(path: Path, folder: Path) -> bool:
    return f"{path}/".startswith(os.path.join(folder, ""))


def follow(path: Path) -> tuple[Path, dict[Path, str]]:
    """Where an absolute path leads, and the links on the way with what each says."""
    real, links, parts = Path("/"), dict[Path, str](), list(path.parts)
    for _ in range(_MOST_STEPS):
        if not parts:
            return real, links
        step = real.parent if (part := parts.pop(0)) == ".." else real / part
        if os.path.islink(step):
            links[step] = os.readlink(step)
            parts[:0] = Path(links[step]).parts
        else:
            real = step
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))


def hidden_paths(site: Site) -> tuple[Path, ...]:
    """VAMP_HOME and the credential stores, whether or not they exist."""
    named = os.pathsep.join(site.env.get(name, "").removeprefix("unix://") for name in _NAMED_BY)
    return _hidden(site.home.root, site.user_home, site.env.get("XDG_CONFIG_HOME"), named)


def is_secret(site: Site, path: Path) -> bool:
    """Whether a resolved path may be neither read nor written."""
    return _folded(path).startswith(_prefixes(hidden_paths(site)))


def is_protected(site: Site, path: Path) -> bool:
    """Whether a resolved path may not be written, because it decides what later runs outside the sandbox."""
    parts = _folded(path).split("/")[:-1]
    if ".git" in parts:
        inside = parts[parts.index(".git") + 1 :]
        if not inside or inside[-1] == ".git" or inside[0] in CONTROLS:
            return True
        if inside[0] in ("modules", "worktrees") and any(part in CONTROLS for part in inside[2:]):
            return True
    linked = (Path(os.path.realpath(site.workspace / ".git" / name)) for name in ("hooks", "config"))
    return any(_folded(path).startswith(_folded(each)) for each in (*protected_paths(site), *linked))


def protected_paths(site: Site) -> tuple[Path, ...]:
    """Those outside any repository. They matter when the workspace holds the user's home, or the --config file."""
    return _protected(site.user_home, site.config_file)


@lru_cache(maxsize=16)
def _protected(home: Path, config: Path | None) -> tuple[Path, ...]:
    return _with_targets([cache_dir(), home / ".gitconfig", home / ".config/git", *([config] if config else [])])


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
