"""The unit that starts the service at login."""

import hashlib
import plistlib
import shutil
import subprocess
from pathlib import Path

from vamp.client.launch import install_temporal, supervisor_command
from vamp.settings.home import Home
from vamp.settings.service.files import without_secrets


def install_unit(home: Home, platform: str, env: dict[str, str]) -> str:
    install_temporal(home)
    home.create()
    command = [*supervisor_command(home), "--foreground"]
    # A proxy's address may hold a password, and this goes into a file.
    variables = {name: value for name, value in without_secrets(env).items() if "@" not in value}
    is_default = home.root == Path("~/.vamp").expanduser().resolve()
    name = "vamp" if is_default else f"vamp-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}"
    if platform == "darwin":
        file = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
        agent = {"Label": name, "ProgramArguments": command, "EnvironmentVariables": variables, "RunAtLoad": True}
        content, enable = (
            plistlib.dumps(agent | {"KeepAlive": {"Crashed": True}}),
            ["launchctl", "load", "-w", str(file)],
        )
    else:
        file = Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / f"{name}.service"
        content, enable = _systemd_unit(command, variables).encode(), ["systemctl", "--user", "enable", file.name]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    if shutil.which(enable[0]) and subprocess.run(enable, capture_output=True).returncode == 0:
        return f"Wrote and enabled {file}. The service now starts when you log in."
    return f"Wrote {file}, but could not enable it. Run: {' '.join(enable)}"


def _systemd_unit(command: list[str], variables: dict[str, str]) -> str:
    def quoted(word: str) -> str:
        escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
        return f'"{escaped}"'

    lines = [
        "[Unit]",
        "Description=vamp's background service",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(quoted, command)).replace('$', '$$')}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-abnormal",
        "# Commands that are running outlive the service, and the next one picks up their results.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"
