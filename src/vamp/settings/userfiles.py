"""Reads the JSON, YAML and markdown that users write. Any mistake in one is a `UsageError` of one line."""

import json
import os
import re
import stat
import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from vamp.protocol.errors import UsageError
from vamp.settings.mistakes import Keys, error_at, explain

MOST_BYTES = 1 << 20
MOST_VALUES = 100_000  # with YAML's aliases spelled out
CLOCK_TICK_NS = 20_000_000
FRONT_MATTER = r"(?s)\s*---[ \t]*\n(?:(.*?)\n)??---[ \t]*(?:\n|\Z)"

Stamp = tuple[int, ...] | None


def stamp(path: Path | str) -> Stamp:
    """Differs whenever the file may have changed. None: there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    now = time.time_ns()
    fresh = abs(now - status.st_ctime_ns) < CLOCK_TICK_NS  # another write in the same tick would leave no trace
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, now if fresh else 0


def read_text(path: Path) -> str:
    """UTF-8, -16 or -32, with or without a byte order mark. Lines come back ending in LF."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise error_at(path, None, "this is not a regular file.")
        if status.st_size > MOST_BYTES:
            raise error_at(path, None, f"the file is larger than {MOST_BYTES >> 20} MB.")
        content = path.read_bytes()
        return re.sub(r"\r\r?\n|\r", "\n", content.decode(json.detect_encoding(content)))
    except OSError as error:
        raise error_at(path, None, f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise error_at(path, line, "the text is not Unicode. Save the file as UTF-8.") from None


def read_json[M: BaseModel](path: Path, model: type[M]) -> M:
    """Cached until the file changes, so don't change what it returns."""
    return cast(M, _read(path, model, _parse_json, stamp(path)))


def read_yaml[M: BaseModel](path: Path, model: type[M]) -> M:
    """Cached until the file changes, so don't change what it returns."""
    return cast(M, _read(path, model, _parse_yaml, stamp(path)))


def read_markdown[M: BaseModel](path: Path, model: type[M]) -> tuple[M, str]:
    """The YAML front matter, and the text after it."""
    text = read_text(path)
    if not (found := re.match(FRONT_MATTER, text)):
        return _validate(path, "", {}, model), text.strip()
    # People write `description: Use when: ...` and `hint: [a] [b]`, which YAML rejects unless they are quoted.
    head = re.sub(
        r"""(?m)^([\w-]+): +([^\s"'|>].*)$(?!\n+[ \t]+\S)""",
        lambda line: f"{line[1]}: {json.dumps(line[2].rstrip(), ensure_ascii=False)}",
        text[: max(found.end(1), 0)],
    )
    return _validate(path, head, _parse_yaml(path, head), model), text[found.end() :].strip()


def mistake(path: Path, keys: Keys, problem: str) -> UsageError:
    """The error for a fault that a model's own checks cannot see. `problem` reads on from the key."""
    return error_at(path, _line_of(read_text(path), keys), problem, keys)


@lru_cache(256)
def _read[M: BaseModel](path: Path, model: type[M], parse: Callable[[Path, str], Any], _: Stamp) -> M:
    text = read_text(path)
    return _validate(path, text, parse(path, text), model)


def _validate[M: BaseModel](path: Path, text: str, data: Any, model: type[M]) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        keys, problem = explain(error, model)
        raise error_at(path, _line_of(text, keys), problem, keys) from None


def _parse_json(path: Path, text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            with suppress(YAMLError):
                _check_keys(path, _outline(text))
            raise error_at(path, None, "appears twice.", [Counter(key for key, _ in pairs).most_common(1)[0][0]])
        return found

    if not text.strip():  # a save that failed must not pass for a lack of rules
        raise error_at(path, 1, "the file is empty. Write {} in it, or delete it.")
    with _syntax_errors(path, text):
        return json.loads(text, object_pairs_hook=unique)


def _parse_yaml(path: Path, text: str) -> Any:
    with _syntax_errors(path, text):
        _check_keys(path, node := (loader := _loader()).compose(text))
        data = loader.constructor.construct_document(node) if node else None
    if isinstance(data, dict):  # a section whose lines are all commented out
        return {key: value for key, value in data.items() if value is not None}
    return {} if data is None else data


def _loader() -> YAML:
    loader = YAML(typ="safe", pure=True)
    loader.version = (1, 1)  # in which `no` and `off` are false
    return loader


@contextmanager
def _syntax_errors(path: Path, text: str) -> Generator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        hint = " JSON has no comments." if text.startswith(("//", "/*", "#"), error.pos) else ""
        if "trailing comma" in error.msg:
            hint = " Remove the comma."
        problem = f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}.{hint}"
        raise error_at(path, error.lineno, problem) from None
    except MarkedYAMLError as error:
        problem = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else str(error.problem)
        problem = re.sub(r" '[^']{4,}'$", "", problem)  # the name of an alias or tag may be a password
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise error_at(path, line, f"not valid YAML: {problem}.") from None
    except ReaderError as error:
        raise error_at(path, text.count("\n", 0, error.position) + 1, "a control character is not allowed.") from None
    except RecursionError:
        raise error_at(path, None, "the values are nested too deeply.") from None
    except ValueError, LookupError, AttributeError:  # what YAML's constructors raise
        raise error_at(path, None, "a date, number or tagged value cannot be read. Put it in quotes.") from None


def _check_keys(path: Path, root: Node | None) -> None:
    pending = [root]
    for node in pending:
        if len(pending) > MOST_VALUES:
            raise error_at(path, None, f"the file has more than {MOST_VALUES:,} values.")
        if isinstance(node, SequenceNode):
            pending += node.value
        elif isinstance(node, MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, ScalarNode):
                    raise error_at(path, line, "a key should be plain text.")
                if key.value in lines:
                    raise error_at(path, line, f"appears twice, first on line {lines[key.value]}.", [key.value])
                lines[key.value] = line
                pending.append(value)


def _outline(text: str) -> Node | None:
    """Only YAML's parser keeps positions, and JSON is YAML but for its tabs."""
    node: Node | None = _loader().compose(text.replace("\t", " "))
    return node


def _line_of(text: str, keys: Keys) -> int | None:
    try:
        node = _outline(text)
    except YAMLError, RecursionError:
        return None
    line = node.start_mark.line + 1 if node else None
    for key in keys:
        entries = {}
        if isinstance(node, MappingNode):
            entries = {str(name.value): (name, value) for name, value in node.value}
        elif isinstance(node, SequenceNode):
            entries = {str(index): (value, value) for index, value in enumerate(node.value)}
        if str(key) in entries:
            start, node = entries[str(key)]
            line = start.start_mark.line + 1
    return line
