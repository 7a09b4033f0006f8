"""A task shaped like real work, in a copy of Python's standard library: six rounds of a search, three reads in one
reply, two edits of different files and a short command."""

import re
import shutil
import subprocess
import sysconfig
from itertools import batched
from pathlib import Path

from benchmarks.peers import LINES_READ, Agent, Run
from benchmarks.streaming_formats import Call

MODULES = (
    *("argparse", "calendar", "configparser", "difflib", "doctest", "ftplib", "gettext", "imaplib", "inspect"),
    *("ipaddress", "mailbox", "optparse", "pickle", "plistlib", "smtplib", "statistics", "tarfile", "tempfile"),
)


def copy_library(to: Path) -> Path:
    left_out = shutil.ignore_patterns("__pycache__", "site-packages", "lib-dynload", "config-*")
    return shutil.copytree(sysconfig.get_path("stdlib"), to, ignore=left_out)


def commit(folder: Path) -> Path:
    for words in (["init"], ["add", "."], ["commit", "-m", "The library"]):
        git(folder, *words)
    return folder


def git(folder: Path, *words: str) -> str:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    return subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def definition(file: Path) -> str:
    """The last line that begins a function or a class, and that occurs once."""
    text = file.read_text()
    return next(line for line in reversed(re.findall(r"(?m)^(?:def|class) .{12,}:$", text)) if text.count(line) == 1)


def real_task(agent: Agent, folder: Path) -> Run:
    tools, expected = agent.tools, []
    replies: list[list[Call]] = []
    for names in batched((f"{module}.py" for module in MODULES), 3, strict=True):
        texts, lines = ([read(folder / name) for name in names] for read in (Path.read_text, definition))
        replies += [[tools.search(lines[0])], [tools.read(name) for name in names]]
        replies += [[tools.edit(names[at], lines[at], f"# Looked over.\n{lines[at]}")] for at in (0, 1)]
        replies += [
            [tools.run(f"wc -l {names[0]} | tee count")]
        ]  # it writes, as a test would, so vamp takes checkpoints
        expected += [
            f"{names[0]}:{texts[0].split('\n').index(lines[0]) + 1}:",
            f"{texts[0].count('\n') + 1} {names[0]}",
        ]
        expected += [max(text.split("\n")[:LINES_READ], key=len) for text in texts]
    run = agent.task(folder, replies)
    run.check(agent, expected)
    assert git(folder, "diff").count("\n+# Looked over.") == 12, f"{agent.name} did not make its edits"
    git(folder, "checkout", ".")
    (folder / "count").unlink()
    return run


def warm_pyright(vamp: Agent, folder: Path) -> None:
    """Needs `vamp lsp install python`."""
    place = {"path": "tempfile.py", "symbol": "mkdtemp"}
    place["line"] = (folder / "tempfile.py").read_text().partition("def mkdtemp")[0].count("\n") + 1
    vamp.task(folder, [[("hover", place)]]).check(vamp, ["def mkdtemp(", "(function)"])
