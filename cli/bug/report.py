"""What a report says. It holds no conversation, no address of a model, and no line of the service's log."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import version

from vamp import __version__
from vamp.cli.masking import mask_for
from vamp.cli.render.text import clean
from vamp.protocol.config import Config
from vamp.protocol.errors import VampError
from vamp.settings.config import load_config
from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles

LIBRARIES = ("temporalio", "litellm", "textual", "rich", "pydantic", "mcp")
MOST_FRAMES = 12
HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|COOKIE", re.IGNORECASE)
_SECRET_SHAPE = re.compile(
    r"\b(?:sk-|gsk_|xai-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|AKIA|AIza|eyJ)[\w.-]{16,}"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
    r"|(?<=://)[^/\s@:]*:[^/\s@]+(?=@)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?"
)
_FRAME = re.compile(r'^  File ".*?([^/"]+/[^/"]+)", (line \d+, in \S+)$', re.MULTILINE)


class Reporter:
    def __init__(self, home: Home) -> None:
        self._home, self._mask = home, mask_for(home, [os.curdir])
        self.config: Config | None = None
        with suppress(VampError):
            self.config = load_config(home)  # the user's alone: a project must not choose where reports go

    def body(self, description: str) -> str:
        facts = {
            "vamp": __version__,
            "Python": platform.python_version(),
            "System": platform.platform(),
            "Terminal": " ".join(os.environ.get(name, "") for name in ("TERM", "TERM_PROGRAM")).strip() or "none",
            "Service": "running" if ServiceFiles(self._home).supervised() else "not running",
            **self._settings(),
            **{name: version(name) for name in LIBRARIES},
        }
        listing = "\n".join(f"- {name}: {value}" for name, value in facts.items())
        sections = [description.strip(), f"## Environment\n\n{listing}", self._crash()]
        return self.hide("\n\n".join(filter(None, sections)))

    def hide(self, text: str) -> str:
        """Takes out the shell's and the folder's secrets, all that looks like a key, and the user's home folder."""
        named = {model.api_key_env for model in self.config.models.values()} if self.config else set()
        secrets = [value.strip() for name, value in os.environ.items() if name in named or _SECRET_NAME.search(name)]
        text = clean(text)
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, HIDDEN) if len(secret) >= 8 else text
        return _SECRET_SHAPE.sub(HIDDEN, self._mask.text(text)).replace(os.path.expanduser("~/").rjust(2, "~"), "~/")

    def _settings(self) -> dict[str, str]:
        if not self.config:
            return {"Configuration": "invalid"}
        return {
            "Models": ", ".join(model.model for model in self.config.models.values()) or "chosen from the keys",
            "Sandbox": self.config.sandbox.backend,
            "Temporal": "a cluster" if self.config.temporal.address else "the dev server",
        }

    def _crash(self) -> str:
        """Where it happened, without the error's words, which may quote a conversation."""
        log = self._home.logs / "ui.log"
        frames = _FRAME.findall(log.read_text(errors="replace"))[-MOST_FRAMES:] if log.is_file() else []
        lines = "\n".join(f"    {file}, {place}" for file, place in frames)
        return lines and f"## The interface's last crash\n\n{lines}"
