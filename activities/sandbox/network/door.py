"""Stays inside a session's network, and hands the gateway sockets that were made there.

A script that needs only Python's built-in modules, because it starts for every new network, in a container too.

    door.py PATH              it is inside already, and connects to this socket
    door.py NETWORK [USER]    it enters these namespaces, and has its connection as standard input
"""

import _socket
import os
import sys


def main(first: str, *rest: str) -> None:
    if first.isdigit():
        for namespace in (*rest, first):
            os.setns(int(namespace))
        gateway = _socket.socket(fileno=0)
    else:
        gateway = _socket.socket(_socket.AF_UNIX)
        gateway.connect(first)
    while request := gateway.recv(3):
        try:
            made = _socket.socket(*request)
        except OSError as error:
            gateway.send(bytes([error.errno or 1]))
        else:
            descriptor = made.fileno().to_bytes(4, sys.byteorder)
            gateway.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
            made.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
