"""Finds a home's service processes by their command lines, which unlike a saved pid cannot go stale."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise

import psutil

from vamp.settings.home import Home
from vamp.settings.service.files import ServiceFiles

SUPERVISOR = "vamp.worker.supervisor"
WORKER = "vamp.worker.main"


def service_processes(home: Home) -> dict[psutil.Process, str]:
    """With the part that each plays."""
    signs = {
        (SUPERVISOR, str(home.root)): "supervisor",
        (WORKER, str(home.root)): "worker",
        ("--db-filename", str(ServiceFiles(home).database)): "temporal",
    }
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            for pair in pairwise(process.cmdline()):
                if pair in signs and process.uids().real == os.getuid():
                    found[process] = signs[pair]
    return found


def end_processes(processes: Collection[psutil.Process], grace: float) -> None:
    """Asks each to leave, and kills those that are still there after `grace` seconds."""
    for send, patience in ((psutil.Process.terminate, grace), (psutil.Process.kill, 10)):
        for process in processes:
            with suppress(psutil.Error):
                send(process)
        deadline = time.monotonic() + patience
        while any(map(_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE  # an orphan may never be reaped
    except psutil.Error:
        return False
