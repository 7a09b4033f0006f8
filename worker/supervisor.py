"""Keeps the worker and Temporal's server alive. It holds the socket and the users' environments while they restart.

It and the worker exchange lines of JSON: first the worker's settings, then from the worker `[session, environment]`.
"""

import asyncio
import fcntl
import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from vamp.protocol.errors import UsageError, VampError
from vamp.settings.disk import is_full
from vamp.settings.home import Home, private_dir, write_private
from vamp.settings.programs.install import find_program
from vamp.settings.service.files import ServiceFiles, release
from vamp.settings.service.processes import WORKER, end_processes, service_processes
from vamp.worker import dev_server

LARGEST_LOG = 10_000_000
MOST_FAILED_STARTS = 5
HEALTHY_SECONDS = 30
LONGEST_LINE = 2**26
FRUGAL = {
    "MALLOC_ARENA_MAX": "2",  # glibc would give each of the worker's threads a heap of its own
    "GOGC": "35",  # Go would let Temporal's heap grow to twice its use
    # One thread each for Temporal and its SDK keeps up with the worker, and more only wake each other.
    "GOMAXPROCS": "1",
    "TOKIO_WORKER_THREADS": "1",
}


class Supervisor:
    def __init__(self, home: Home, environments: dict[str, Any], foreground: bool) -> None:
        self.home, self.files = home, ServiceFiles(home)
        self.environments, self.foreground = environments, foreground
        self.children: dict[str, asyncio.subprocess.Process] = {}
        self.where: dict[str, Any] = {}  # Temporal's `address`, `namespace` and `ui_port`
        self.located = asyncio.Event()

    async def run(self) -> None:
        leave = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, leave.set)
        end_processes([each for each, part in service_processes(self.home).items() if part != "supervisor"], grace=0)
        with self.listen() as listener:
            tasks = [
                asyncio.create_task(each)
                for each in (self.keep_worker(listener), self.keep_temporal(), bound_the_log(), leave.wait())
            ]
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            if isinstance(error := done.pop().exception(), VampError):
                self.files.give_up(error)
            await self.end("worker", grace=10)
            await self.end("temporal", grace=0)  # SQLite is safe from a kill, and a polite exit takes seconds
            if error:
                raise error

    def listen(self) -> socket.socket:
        self.files.socket.unlink(missing_ok=True)
        with self.files.socket_address() as address:
            return socket.create_server(address, family=socket.AF_UNIX, backlog=1024)

    async def keep_worker(self, listener: socket.socket) -> None:
        failures = 0
        while failures < MOST_FAILED_STARTS:
            ours, theirs = socket.socketpair()
            with theirs:
                descriptors = (listener.fileno(), theirs.fileno())
                command = (sys.executable, "-P", "-m", WORKER, str(self.home.root), *map(str, descriptors))
                worker = await self.start("worker", *command, pass_fds=descriptors)
            began = time.monotonic()
            await self.talk_to_worker(ours)
            status = await worker.wait()
            if status == 0:  # idle, or it has said why it cannot go on
                return
            log(f"The worker exited with status {status}.")
            failures = await self.count_failure(failures, status, began)
        raise VampError("The worker fails as soon as it starts. `vamp service logs` says why.")

    async def talk_to_worker(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection, limit=LONGEST_LINE)
        await self.located.wait()
        settings = self.where | {"environments": self.environments, "foreground": self.foreground}
        writer.write(json.dumps(settings).encode() + b"\n")
        with suppress(ConnectionError, ValueError):
            async for line in reader:
                session, self.environments[session] = json.loads(line)
                if not self.environments[session]:
                    del self.environments[session]
        writer.close()

    async def keep_temporal(self) -> None:
        command = (sys.executable, "-P", "-m", "vamp.worker.whereabouts", str(self.home.root))
        reader = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        configured = json.loads((await reader.communicate())[0])
        if "error" in configured:
            raise UsageError(configured["error"])
        if configured["address"]:
            self.locate(**configured, ui_port=None)
            await asyncio.Event().wait()
        binary = find_program("temporal")
        if binary is None:
            raise VampError("The `temporal` program is missing. `vamp service start` installs it.")
        failures, ports = 0, dev_server.free_ports(2)
        while failures < MOST_FAILED_STARTS:
            began = time.monotonic()
            status, said = await self.run_temporal(binary, configured["namespace"], *ports)
            log(f"Temporal exited with status {status}.")
            failures = await self.count_failure(failures, status, began)
            if "port" in said:
                ports = dev_server.free_ports(2)
                self.located.clear()
                with suppress(ProcessLookupError):
                    self.children["worker"].kill()  # it knows the old address
            elif "damage" in said or failures == MOST_FAILED_STARTS - 2:
                log("Temporal's database is damaged, and has been set aside. Sessions resume from their files.")
                dev_server.set_aside(self.files.database)
        raise VampError("Temporal's server fails as soon as it starts. `vamp service logs` says why.")

    async def run_temporal(self, binary: Path, namespace: str, port: int, ui_port: int) -> tuple[int, set[str]]:
        command = [*dev_server.command(binary, self.files.database, port, ui_port), "--namespace", namespace]
        output = {"stdout": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.PIPE, "limit": LONGEST_LINE}
        server, said = await self.start("temporal", *command, umask=0o077, **output), set()
        self.locate(address=f"127.0.0.1:{port}", namespace=namespace, ui_port=ui_port)
        assert server.stderr
        async for line in server.stderr:
            log(f"temporal: {line[:500].decode(errors='replace').rstrip()}")
            if b"address already in use" in line:
                said.add("port")
            if any(sign in line for sign in dev_server.SIGNS_OF_DAMAGE):
                said.add("damage")
                with suppress(ProcessLookupError):
                    server.kill()
        return await server.wait(), said

    async def count_failure(self, failures: int, status: int, began: float) -> int:
        """A child that was killed, or had no room on the disk, is not at fault."""
        if status < 0 or time.monotonic() - began > HEALTHY_SECONDS:
            return 0
        await asyncio.sleep(0.2)
        while is_full(self.home):
            failures = -1
            await asyncio.sleep(1)
        return failures + 1

    async def start(self, name: str, *command: str, umask: int = -1, **options: Any) -> asyncio.subprocess.Process:
        self.children[name] = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.DEVNULL,
            cwd="/",
            env=os.environ | FRUGAL,
            start_new_session=True,
            umask=umask,
            **options,
        )
        self.publish()
        return self.children[name]

    async def end(self, name: str, grace: float) -> None:
        if child := self.children.get(name):
            with suppress(ProcessLookupError, TimeoutError):
                child.terminate()
                await asyncio.wait_for(child.wait(), grace)
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()

    def locate(self, **where: Any) -> None:
        self.where = where
        self.publish()
        self.located.set()

    def publish(self) -> None:
        pids = {"supervisor": os.getpid(), "temporal": None} | {name: each.pid for name, each in self.children.items()}
        with suppress(OSError):
            write_private(self.files.record, json.dumps(self.where | {"release": release(), "pids": pids}).encode())


def log(line: str) -> None:
    with suppress(OSError):
        print(time.strftime("%Y-%m-%d %H:%M:%S"), line, file=sys.stderr, flush=True)


async def bound_the_log() -> None:
    while True:
        with suppress(OSError):
            if os.fstat(sys.stderr.fileno()).st_size > LARGEST_LOG:
                os.ftruncate(sys.stderr.fileno(), 0)
        await asyncio.sleep(60)


def main() -> None:
    home, foreground = Home(Path(sys.argv[1])), "--foreground" in sys.argv
    environments = json.loads(sys.stdin.buffer.read() or "{}")
    files = ServiceFiles(home)
    private_dir(files.folder)
    lock = os.open(files.lock, os.O_CREAT, 0o600)
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:  # a client that tests the lock holds it for an instant
            if files.supervised():
                sys.exit("The service is running already.")
    files.error.unlink(missing_ok=True)
    try:
        asyncio.run(Supervisor(home, environments, foreground).run())
        files.raise_if_given_up()
    except VampError as error:
        log(str(error))
        sys.exit(error.status)


if __name__ == "__main__":
    main()
