"""Checks a request against the types of its vendor's SDK.

The SDKs take seconds to import, so their types are read once for each release, and kept as plain data.
"""

import enum
import json
import pkgutil
import types
from collections import abc
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Literal, Union, get_args, get_origin, get_type_hints
from zlib import crc32

from filelock import FileLock
from typing_extensions import is_typeddict

SCALARS = {str: "string", bytes: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
ADMITS = {"integer": ("integer", "number")}
TAGS = ("type", "role")


@dataclass
class Fault:
    kind: Literal["unknown", "missing", "invalid"]
    path: tuple

    @property
    def dotted(self):
        return ".".join(map(str, self.path))

    @property
    def indexed(self):
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path).lstrip(".")


def faults(value, package, name, *, optional=(), at=()):
    """How `value` differs from the type `name`. `optional` names fields that only the SDK insists on."""
    root, objects = _shapes(package, name)

    def check(value, shape, path):
        match shape, value:
            case ["any"], _:
                return []
            case ["union", *choices], _:
                found = [check(value, each, path) for each in choices if tagged(value, each)]
                nearest = min(found, key=lambda each: (any(f.path == path for f in each), len(each)), default=None)
                return [Fault("invalid", (*path, "type"))] if nearest is None else nearest
            case ["literal", *allowed], _ if value in allowed:
                return []
            case ["enum", *allowed], str() if value.upper() in allowed:
                return []
            case ["list", item], list():
                return [fault for at, each in enumerate(value) for fault in check(each, item, (*path, at))]
            case ["map", item], dict():
                return [fault for key, each in value.items() for fault in check(each, item, (*path, key))]
            case ["object", name], dict():
                fields, required = objects[name]
                found = [Fault("missing", (*path, key)) for key in required if key not in (*value, *optional)]
                for key, each in value.items():
                    found += (
                        check(each, fields[key], (*path, key)) if key in fields else [Fault("unknown", (*path, key))]
                    )
                return found
            case [scalar], _ if scalar in ADMITS.get(kind := SCALARS.get(type(value)), (kind,)):
                return []
        return [Fault("invalid", path)]

    def tagged(value, shape):
        if shape[0] != "object" or not isinstance(value, dict):
            return True
        fields = objects[shape[1]][0]
        return not any(check(value[tag], fields[tag], ()) for tag in TAGS if tag in value and tag in fields)

    return check(value, root, at)


@cache
def _shapes(package, name):
    release = f"{version(package)}-{crc32(Path(__file__).read_bytes())}"
    file = Path(__file__).with_name("__pycache__") / f"{name.replace(':', '.')}-{release}.json"
    with FileLock(f"{file}.lock"):
        if not file.exists():
            objects = {}
            file.write_text(json.dumps([_shape(pkgutil.resolve_name(name), objects), objects]))
        return json.loads(file.read_text())


def _shape(hint, objects):
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        return ["literal", *args]
    if origin in (Union, types.UnionType):
        # Stainless's SDKs also take their own reply objects, which are not what goes on the wire.
        return ["union", *(_shape(each, objects) for each in args if not hasattr(each, "to_dict"))]
    if origin in (dict, abc.Mapping):
        return ["map", _shape(args[1], objects)]
    if origin:
        return ["list", _shape(args[0], objects)]
    if hint in SCALARS:
        return [SCALARS[hint]]
    if isinstance(hint, enum.EnumType):
        return ["enum", *(each.value.upper() for each in hint)]
    if not (is_typeddict(hint) or getattr(hint, "model_fields", None)):
        return ["any"]
    if (name := f"{hint.__module__}.{hint.__qualname__}") not in objects:
        objects[name] = None  # it may refer to itself
        hints, required = _fields(hint)
        objects[name] = [{key: _shape(each, objects) for key, each in hints.items()}, required]
    return ["object", name]


def _fields(kind):
    if is_typeddict(kind):
        marked = get_type_hints(kind, include_extras=True)
        return get_type_hints(kind), [key for key, hint in marked.items() if "Required" in str(get_origin(hint))]
    kind.model_rebuild()
    fields = kind.model_fields
    hints = {key: field.annotation for name, field in fields.items() for key in (name, field.alias or name)}
    return hints, [name for name, field in fields.items() if field.is_required()]
