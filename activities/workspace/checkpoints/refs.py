"""A repository's refs by their values, whether git keeps them in files of their own or packed."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from vamp.activities.workspace.checkpoints.changes import Change, by_file, object_of, place_of
from vamp.activities.workspace.checkpoints.objects import Objects
from vamp.activities.workspace.files.disk import content_of
from vamp.activities.workspace.git.calls import Git

PACKED = "packed-refs"

type Files = dict[str, bytes | None]  # by their names in the repository


def holds_refs(name: str) -> bool:
    return name == PACKED or (name.startswith("refs/") and not name.endswith(".lock"))


def ref_files(repository: str) -> Files:
    loose = (f"{folder}/{name}" for folder, _, names in os.walk(f"{repository}/refs") for name in names)
    paths = [path for path in (*loose, f"{repository}/{PACKED}") if os.path.isfile(path) and not os.path.islink(path)]
    names = filter(holds_refs, (path.removeprefix(f"{repository}/") for path in paths))
    return {name: content_of(Path(repository, name)) for name in names}


def values(files: Files) -> dict[str, str]:
    lines = re.findall(r"(?m)^([0-9a-f]{40,64}) (refs/.+)$", os.fsdecode(files.get(PACKED) or b""))
    packed = {name: value for value, name in lines if not re.search(r"/[./]|/$|\0", name)}  # each becomes a path
    loose = {name: os.fsdecode(content).strip() for name, content in files.items() if content is not None}
    return packed | {name: value for name, value in loose.items() if name != PACKED}


def set_values(files: Files, wanted: dict[str, str]) -> Files:
    """The files with as few changes as give the refs these values."""
    files, found = dict(files), values(files)
    for name in found.keys() | wanted.keys():
        if name not in wanted:
            line = rb"(?m)^[0-9a-f]+ %b\n(\^.*\n)?" % re.escape(os.fsencode(name))
            files |= {name: None, PACKED: (packed := files.get(PACKED)) and re.sub(line, b"", packed)}
        elif found.get(name) != wanted[name]:
            files[name] = os.fsencode(f"{wanted[name]}\n")
    return files


def moved_refs(store: Git, repositories: set[str], changes: Iterable[Change]) -> list[Change]:
    """What changes that have just been made mean for refs. Later, git may have packed them differently."""
    touched: dict[str, dict[str, Change]] = {}
    for path, chain in by_file(changes).items():
        if (repository := place_of(path, repositories)) and holds_refs(name := path[len(repository) + 1 :]):
            touched.setdefault(repository, {})[name] = Change(path, chain[0].before, chain[-1].after)
    moves = []
    with Objects(store) as objects:
        for repository, files in touched.items():
            now = ref_files(repository)
            before, after = (
                values(
                    now
                    | {
                        name: objects.read(each[side]) if object_of(each[side]) else None
                        for name, each in files.items()
                    }
                )
                for side in (1, 2)
            )
            moves += [Change(f"{repository}/{name}", before.get(name), after.get(name)) for name in before | after]
    return [move for move in moves if move.before != move.after]
