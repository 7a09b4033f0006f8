"""A real terminal: a tmux server of its own, with `vamp` in a shell."""

import shlex
import subprocess

from tests.support.driver import EXECUTABLE
from tests.support.waiting import PATIENCE, wait_for


class Terminal:
    def __init__(self, vamp, socket):
        self._vamp, self._socket = vamp, socket

    def tmux(self, *args, input=None):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self._socket), *args]
        env = self._vamp.env | {"SHELL": "/bin/sh"}
        return subprocess.run(command, input=input, env=env, capture_output=True, timeout=PATIENCE).stdout.decode()

    def start(self, *args, program=EXECUTABLE, size=(100, 40)):
        """When it has ended, the shell says how, and whether the terminal's settings are as they were."""
        run = shlex.join([program, *args])
        script = f'was=$(stty -g); {run}; status=$?; [ "$was" = "$(stty -g)" ] && echo "restored, exit $status"; cat'
        self.tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", str(self._vamp.cwd), script)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def paste(self, content):
        self.tmux("load-buffer", "-", input=content)
        self.tmux("paste-buffer", "-p", "-d")

    def state(self, *names):
        return self.tmux("display-message", "-p", " ".join(f"#{{{name}}}" for name in names)).split()

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def until(self, condition, what):
        try:
            wait_for(lambda: condition(self.text), what)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.text}") from None

    def sees(self, words):
        self.until(lambda text: words in text, repr(words))

    def ends(self, status):
        self.sees(f"restored, exit {status}")
        assert self.state("alternate_on", "mouse_any_flag", "cursor_flag", "wrap_flag") == ["0", "0", "1", "1"]
