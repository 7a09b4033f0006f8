"""What a container is made of: its mounts, limits, user and network."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vamp.activities.sandbox.backend import INNER_SPOOL, INNER_TEMP, runner_arguments
from vamp.activities.sandbox.environment import container_environment
from vamp.activities.sandbox.images import Image
from vamp.activities.sandbox.layout import Layout, digest, empty_file
from vamp.activities.sandbox.paths import CONTAINER_WORKSPACE, is_secret
from vamp.activities.sandbox.setup import Setup
from vamp.activities.sandbox.tool_settings import without_credentials
from vamp.settings.home import private_dir, write_private

if TYPE_CHECKING:
    from docker import APIClient

HOME = Path("/home/vamp")
GIT_CONFIG = Path("/run/gitconfig")
LOOPBACK_LABEL = "vamp.loopback"
NETWORK_LABEL, NETWORK_RECORD = "vamp.network", "network"  # a name that those on one network share
# Images with conda or nvm set PATH in a profile, or in the part of one that only an interactive shell reads.
_AS_AT_LOGIN = r"""
report='[[ -r ~/.bashrc ]] && . ~/.bashrc; env -0 >&3'
while IFS= read -r -d '' setting; do
    case ${setting%%=*} in
    PATH)
        IFS=: read -r -a folders <<<"${setting#*=}"
        for folder in "${folders[@]}"; do [[ :$PATH: == *":$folder:"* ]] || added=$added$folder:; done
        PATH=$added$PATH ;;
    BASH* | HOME | PWD | OLDPWD | SHLVL | SHELLOPTS | _ | '' | *[![:alnum:]_]*) ;;
    *) declare -p "${setting%%=*}" &>/dev/null || export "$setting" ;;
    esac
done < <(HOME=/root timeout -s KILL 10 "$BASH" -lic "$report" 3>&1 </dev/null &>/dev/null)
exec "$BASH" "$@"
"""


def container_name(folder: Path) -> str:
    return f"vamp-{digest(folder)}"


def create_container(client: APIClient, setup: Setup, layout: Layout, folder: Path, image: Image) -> None:
    from docker.types import LogConfig

    limits, facts = setup.config, client.info()
    labels = {"vamp.session": setup.site.session} | ({} if layout.network else {LOOPBACK_LABEL: digest(folder.parent)})
    network = "default" if layout.network else "none"
    if not layout.network and (
        others := client.containers(filters={"label": f"{LOOPBACK_LABEL}={labels[LOOPBACK_LABEL]}"})
    ):
        network = f"container:{others[0]['Id']}"
        labels[NETWORK_LABEL] = others[0]["Labels"].get(NETWORK_LABEL, "earlier")
    write_private(folder / NETWORK_RECORD, labels.setdefault(NETWORK_LABEL, os.urandom(8).hex()).encode())
    security = " ".join(facts.get("SecurityOptions") or [])
    client.create_container(
        image.tag,
        name=container_name(folder),
        entrypoint=["bash", "-c", _AS_AT_LOGIN, "bash"],
        command=runner_arguments(INNER_SPOOL, limits.pids),
        # On a rootless engine, the container's root is the user.
        user="0:0" if "name=rootless" in security else f"{os.getuid()}:{os.getgid()}",
        environment=container_environment(setup, HOME, GIT_CONFIG),
        working_dir="/",
        labels=labels,
        stdin_open=True,
        detach=True,  # so that input stays open when a worker goes
        healthcheck={"test": ["NONE"]},
        use_config_proxy=False,  # the address of a proxy may hold a password
        host_config=client.create_host_config(
            mounts=_mounts(setup, layout, folder),
            network_mode=network,
            nano_cpus=int(min(limits.cpus, facts["NCPU"]) * 1e9),
            mem_limit=limits.memory,
            memswap_limit=limits.memory,
            pids_limit=limits.pids,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", "label=disable"],  # or SELinux would need the workspace relabelled
            userns_mode="host" if "name=userns" in security else None,
            auto_remove=True,
            log_config=LogConfig(type="none"),
        ),
    )


def _mounts(setup: Setup, layout: Layout, folder: Path) -> list[Any]:
    def bind(source: Path, writable: bool) -> dict[str, Any]:
        return {"Type": "bind", "Source": str(source), "ReadOnly": not writable}

    # A repository above the workspace stays out: git would take the files that aren't mounted for deleted.
    above = {parent / ".git" for parent in layout.workspace.parents if not (layout.workspace / ".git").exists()}
    read = {path: path.resolve() for path in layout.read if path.exists() and not is_secret(setup.site, path.resolve())}
    shared = {path: bind(real, False) for path, real in read.items() if not layout.holds(real)}
    shared |= {path: bind(path, layout.writable) for path in (*layout.roots, *layout.pins())}
    shared |= {path: bind(path, False) for path in layout.guards()}
    for path in layout.masks():
        mask = {"Type": "tmpfs", "ReadOnly": True} if path.is_dir() else bind(empty_file(setup.site), False)
        places = [named / path.relative_to(real) for named, real in read.items() if path.is_relative_to(real)]
        shared |= dict.fromkeys([path] if layout.holds(path) else places, mask)
    shared = {path: mount for path, mount in shared.items() if above.isdisjoint((path, *path.parents))}
    inside = {path: mount for path, mount in shared.items() if path.is_relative_to(layout.workspace)}
    # The workspace is also at its path on the host, which git's worktrees and the file tools name.
    mounts = shared | {CONTAINER_WORKSPACE / path.relative_to(layout.workspace): each for path, each in inside.items()}
    mounts.setdefault(CONTAINER_WORKSPACE, bind(layout.workspace, layout.writable))
    if INNER_TEMP not in mounts:
        for path in [path for path in mounts if INNER_TEMP in path.parents]:
            # Or the engine would leave folders of root's in the temp folder. A tmpfs takes the mode of this one.
            with suppress(FileExistsError):
                os.mkdir(layout.temp / path.parts[2])
                os.chmod(layout.temp / path.parts[2], 0o755)
            mounts.setdefault(INNER_TEMP / path.parts[2], {"Type": "tmpfs"})
        mounts[INNER_TEMP] = bind(layout.temp, True)
    mounts[INNER_SPOOL] = bind(folder / "spool", True)
    mounts.setdefault(HOME, bind(private_dir(layout.cache.with_suffix(".home")), True))
    if git_config := without_credentials(setup.site.user_home / ".gitconfig"):
        mounts[GIT_CONFIG] = bind(layout.stand_in(git_config), False)
    return [mount | {"Target": str(target)} for target, mount in mounts.items()]
