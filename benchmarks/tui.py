"""The full-screen interface on a pseudo-terminal: its launch, a long session, and a fast stream."""

import fcntl
import os
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from tests.cli.tui.scenes import ANSWER, DONE, OPTIONS, reply, user, write_session
from tests.support.driver import EXECUTABLE, Vamp, stop_service
from vamp.client import new_id
from vamp.scripted import Reply, ScriptedModel

EMPTY_APP = """
from textual.app import App
class Empty(App):
    def on_key(self, event):
        self._driver.write(event.character)
Empty().run()
"""
RAW_MODE = b"\x1b[?25l"
LAUNCHES, OPENINGS, KEYS = 7, 3, 15
CHUNKS, CHUNKS_A_SECOND = 2500, 500


class Program:
    def __init__(self, vamp, *command):
        self.terminal, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 110, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.started = time.perf_counter()
        self.process = subprocess.Popen(command, cwd=vamp.cwd, env=vamp.env | {"TERM": "xterm-256color"}, **streams)
        os.close(theirs)

    def until(self, mark):
        """When it had printed `mark`."""
        seen = b""
        while mark not in seen:
            assert select.select([self.terminal], [], [], 60)[0], f"{mark} never came"
            seen = seen[-100:] + os.read(self.terminal, 1 << 16)
        return time.perf_counter()

    def time_key(self, key, mark):
        while select.select([self.terminal], [], [], 0.05)[0]:
            os.read(self.terminal, 1 << 16)
        pressed = time.perf_counter()
        os.write(self.terminal, key)
        return self.until(mark) - pressed

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def launch(vamp, *command):
    with Program(vamp, *command) as program:
        program.until(RAW_MODE)
        os.write(program.terminal, "§".encode())
        return program.until("§".encode()) - program.started


def long_session(vamp, messages):
    turns = [each for n in range(messages // 2) for each in (user(f"question {n}"), reply(ANSWER), DONE)]
    write_session(vamp.home, turns, session := new_id())
    openings = []
    for _ in range(OPENINGS):
        with Program(vamp, EXECUTABLE, "-r", session) as program:
            openings.append(program.until(f"question {messages // 2 - 1}".encode()) - program.started)
    with Program(vamp, EXECUTABLE, "-r", session) as program:
        program.until(b"sandbox")
        typing = [program.time_key("§".encode(), "§".encode()) for _ in range(KEYS)]
        scrolling = [program.time_key(b"\x1b[5~", b"question") for _ in range(5)]
    return {"opening": openings, "scrolling": scrolling, "typing": typing}


def stream_lag(vamp):
    """From the model's last chunk to its place on the screen."""
    sent = []

    def chunks():
        words, start = ANSWER.split(" "), time.perf_counter()
        for n in range(CHUNKS):
            time.sleep(max(start + n / CHUNKS_A_SECOND - time.perf_counter(), 0))
            yield words[n % len(words)] + " "
        sent.append(time.perf_counter())
        yield "\n\nFINIS"

    vamp.model.script = lambda _: Reply(chunks())
    with Program(vamp, EXECUTABLE, "stream") as program:
        return program.until(b"FINIS") - sent[0]


def compare(what, ours, theirs, target):
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(
        f"{what}: {ours * 1000:.0f} ms against {theirs * 1000:.0f} ms, {ours / theirs:.2f}x (target: under {target}x)"
    )


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(keep=False) as model:
        (workspace := Path(folder, "workspace")).mkdir()
        vamp, OPTIONS.cwd = Vamp(Path(folder, "home"), workspace, model), str(workspace)
        try:
            vamp("run", "warm up")
            pairs = [(launch(vamp, EXECUTABLE), launch(vamp, sys.executable, "-c", EMPTY_APP)) for _ in range(LAUNCHES)]
            compare("first key, against an empty Textual app", *zip(*pairs, strict=True), 1.5)
            short, long = long_session(vamp, 50), long_session(vamp, 5000)
            for what in short:
                compare(f"{what}, 5,000 messages against 50", long[what], short[what], 2)
            lag = stream_lag(vamp) * 1000
            print(f"{CHUNKS} chunks at {CHUNKS_A_SECOND} a second: the last shows after {lag:.0f} ms")
        finally:
            stop_service(vamp.home.root)


if __name__ == "__main__":
    main()
