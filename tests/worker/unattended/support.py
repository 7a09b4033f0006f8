import shutil
import subprocess
import threading

from tests.support.faults import EVERYTHING, kill
from tests.support.waiting import PATIENCE
from vamp.scripted import Reply


def git(folder, *args):
    who = ("-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgSign=false")
    return subprocess.run(["git", *who, *args], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def worktrees(repository):
    return git(repository, "worktree", "list").splitlines()[1:]


def lose_everything(vamp):
    """Every process of the service, and Temporal's database."""
    kill(vamp, *EVERYTHING)
    shutil.rmtree(vamp.home.root / "temporal")


class Held:
    """A scripted reply that comes when the test lets it."""

    def __init__(self, reply):
        self.reply, self.asked, self.go = reply, threading.Event(), threading.Event()

    def __call__(self):
        self.asked.set()
        self.go.wait(PATIENCE)
        return self.reply

    def wait_until_asked(self):
        assert self.asked.wait(PATIENCE)


def play_by(model, key, **scripts):
    """Scripts each conversation by its `key(request)`."""

    def script(request):
        replies = scripts[key(request)]
        reply = replies[min(request.step, len(replies) - 1)]
        reply = reply() if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    model.script = script


def task_of(request):
    return next(message["content"] for message in request.body["messages"] if message["role"] == "user")
