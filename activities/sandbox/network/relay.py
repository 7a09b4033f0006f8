"""Moves bytes between connections. On Linux they never leave the kernel."""

import fcntl
import os
import socket
import sys
import threading
from contextlib import suppress

PIECE = 1 << 20


def relay(one: socket.socket, other: socket.socket) -> None:
    """Both ways, until both have ended."""
    back = threading.Thread(target=_one_way, args=(other, one), daemon=True)
    back.start()
    _one_way(one, other)
    back.join()


def copy(source: socket.socket, sink: socket.socket, most: int = sys.maxsize) -> None:
    if sys.platform != "linux":
        while most and (piece := source.recv(min(most, PIECE))):
            sink.sendall(piece)
            most -= len(piece)
        return
    out, into = os.pipe()
    try:
        grown = False
        while most and (held := os.splice(source.fileno(), into, min(most, PIECE))):
            most -= held
            if held >= 1 << 15 and not grown:  # only for bulk: a user's pipes share a quota
                grown = True
                with suppress(OSError):
                    fcntl.fcntl(into, fcntl.F_SETPIPE_SZ, PIECE)
            while held:
                held -= os.splice(out, sink.fileno(), held)
    finally:
        os.close(out)
        os.close(into)


def _one_way(source: socket.socket, sink: socket.socket) -> None:
    try:
        copy(source, sink)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        for each in (source, sink):  # which wakes the other way
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
