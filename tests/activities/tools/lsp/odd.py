"""Puts `odd_server.py` on PATH as Scala's server."""

import os
import sys
from pathlib import Path

import psutil

WORDS = ["plain", "crash", "hang", "noise", "spawn", "write", "key"]


def install(folder, workspace, env):
    folder.mkdir()
    program = folder / "metals"
    program.write_text(f"#!{os.path.realpath(sys.executable)}\n{Path(__file__).with_name('odd_server.py').read_text()}")
    program.chmod(0o755)
    env["PATH"] = f"{folder}{os.pathsep}{env['PATH']}"
    (workspace / "odd.scala").write_text("\n".join(WORDS))
    return program


def at(word):
    return {"path": "odd.scala", "line": WORDS.index(word) + 1, "symbol": word}


def processes(program):
    """The server, what wraps it, and what it started."""
    return [each for each in psutil.process_iter(["cmdline"]) if str(program) in (each.info["cmdline"] or [])]
