"""Puts content into a store and takes it out, in constant memory. All of it blocks, so it belongs in a thread."""

import asyncio
import hashlib
import io
import os
import stat
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from vamp.activities.workspace.checkpoints.changes import LINK, Version, header, mode_from, name_of, object_of
from vamp.activities.workspace.git.calls import Git, GitError

CHUNK = 1 << 20
MOST_LOOSE = 32  # small files that are written and synced one by one; more go into one pack


async def in_thread[T](work: Callable[[], T], hurry: Callable[[], object] = lambda: None) -> T:
    """A thread cannot be cancelled, so a cancelled caller waits for it, and keeps its locks until then."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        hurry()
        await asyncio.gather(task, return_exceptions=True)
        raise
    return task.result()


def sync_folder(folder: str | Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Objects:
    """What is put here is safe from a power cut once the `with` block has ended."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._stack = ExitStack()
        self._pipes: dict[str, tuple[IO[bytes], IO[bytes]]] = {}
        self._touched: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()
        for folder in {*self._touched, *(each.parent for each in self._touched)}:
            sync_folder(folder)

    def put(self, content: bytes) -> str:
        """It can be read at once."""
        return self._put_loose(io.BytesIO(content), len(content))

    def keep(self, folder: int, name: str, known: Version = None) -> Version:
        """The version of an entry of the open folder. Content that is `known` is in the store already."""
        status = os.lstat(name, dir_fd=folder)
        if stat.S_ISDIR(status.st_mode):
            return mode_from(status)
        if stat.S_ISLNK(status.st_mode):
            return f"{LINK} {self._put_small(os.readlink(os.fsencode(name), dir_fd=folder), known)}"
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            if not stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
                return None
            if status.st_size > CHUNK:
                return f"{mode_from(status)} {self._put_loose(file, status.st_size)}"
            return f"{mode_from(status)} {self._put_small(file.read(status.st_size), known)}"

    def copy(self, version: Version, to: IO[bytes]) -> None:
        left, output = self._ask("--batch", version)
        while left and (chunk := output.read(min(left, CHUNK))):
            to.write(chunk)
            left -= len(chunk)
        if left or not output.read(1):
            raise GitError("A checkpoint that this needs is damaged.")

    def read(self, version: Version) -> bytes:
        self.copy(version, content := io.BytesIO())
        return content.getvalue()

    def size(self, version: Version) -> int:
        return self._ask("--batch-check", version)[0] if object_of(version) else 0

    def _ask(self, form: str, version: Version) -> tuple[int, IO[bytes]]:
        input, output = self._pipe("cat-file", form)
        input.write(f"{object_of(version)}\n".encode())
        input.flush()
        if not (size := output.readline().rpartition(b" ")[2].strip()).isdigit():
            raise GitError("A checkpoint that this needs has been pruned or damaged.")
        return int(size), output

    def _put_small(self, content: bytes, known: Version) -> str:
        if (name := name_of(content)) == object_of(known):
            return name
        if len(self._touched) < MOST_LOOSE:
            return self.put(content)
        self._pipe("fast-import", "--quiet", "--depth=0")[0].write(b"blob\ndata %d\n%b" % (len(content), content))
        return name

    def _put_loose(self, file: IO[bytes], size: int) -> str:
        """In git's format for one object. Starting git would cost more than the writing."""
        digest, objects = hashlib.sha1(header(size), usedforsecurity=False), self.git.root / "objects"
        packer = zlib.compressobj(0 if size > CHUNK else 1)  # large files seldom shrink, and would take 20x as long
        with tempfile.NamedTemporaryFile(dir=objects, prefix="tmp_", delete_on_close=False) as draft:
            draft.write(packer.compress(header(size)))
            while size:
                if not (chunk := file.read(min(size, CHUNK))):
                    raise EOFError("It shrank while it was read")
                digest.update(chunk)
                draft.write(packer.compress(chunk))
                size -= len(chunk)
            draft.write(packer.flush())
            draft.flush()
            name = digest.hexdigest()
            if not (target := objects / name[:2] / name[2:]).exists():
                os.fsync(draft.fileno())
                target.parent.mkdir(exist_ok=True)
                os.replace(draft.name, target)
                self._touched.append(target.parent)
        return name

    def _pipe(self, *args: str) -> tuple[IO[bytes], IO[bytes]]:
        if args[1] not in self._pipes:
            self._pipes[args[1]] = self._stack.enter_context(_serving(self.git, args))
        return self._pipes[args[1]]


@contextmanager
def _serving(git: Git, args: tuple[str, ...]) -> Generator[tuple[IO[bytes], IO[bytes]]]:
    settings = [part for key, value in git.settings.items() for part in ("-c", f"{key}={value}")]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [git.program, *settings, *args],
        cwd=git.root,
        env=git.env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        pass_fds=git.keep,
    )
    assert process.stdin and process.stdout and process.stderr
    yield process.stdin, process.stdout
    process.stdout.close()  # a reader may have given up half-way
    with suppress(BrokenPipeError):
        process.stdin.close()
    with process.stderr:
        complaint = process.stderr.read().decode(errors="replace").partition("\n")[0]
    if process.wait() and args[0] == "fast-import":
        raise GitError(f"git {args[0]} failed: {complaint}")
