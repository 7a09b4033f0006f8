"""Puts the tools that servers list into a form that every provider takes: one bad tool fails a whole request."""

import hashlib
import json
import re
from typing import Any

from vamp.protocol.base import Model

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 4000
LARGEST_SCHEMA = 50_000  # bytes
COMBINATIONS = ("allOf", "anyOf", "oneOf")
NOT_AT_THE_TOP = (*COMBINATIONS, "$ref", "$schema", "enum", "const", "not", "if", "then", "else")
SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
SUBSCHEMAS = (*COMBINATIONS, "items", "prefixItems", "additionalProperties")

Schema = dict[str, Any]


class Spec(Model):
    name: str  # as its server knows it
    description: str
    parameters: Schema
    read_only: bool
    idempotent: bool


def tool_name(server: str, tool: str) -> str:
    """`server__tool`, made legal. A hash keeps apart the names that this would make equal."""
    prefix, name = (re.sub(r"[^A-Za-z0-9_-]", "_", each) for each in (server, tool))
    legal = re.sub(r"^(?![A-Za-z_])", "_", f"{prefix}__{name}")
    if legal == f"{server}__{tool}" and len(legal) <= LONGEST_NAME and "__" not in f"{server}_":
        return legal
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:6]
    return f"{legal[: LONGEST_NAME - len(digest) - 1]}_{digest}"


def read_spec(listed: Any) -> Spec:
    """Raises `ValueError` with the reason that the tool cannot be offered."""
    if not (isinstance(listed, dict) and isinstance(listed.get("name"), str) and listed["name"]):
        raise ValueError("it has no name")
    hints = listed["annotations"] if isinstance(listed.get("annotations"), dict) else {}
    return Spec(
        name=listed["name"],
        description=str(listed.get("description") or listed["name"])[:LONGEST_DESCRIPTION],
        parameters=adapt(listed.get("inputSchema") or {}),
        read_only=hints.get("readOnlyHint") is True,
        idempotent=hints.get("idempotentHint") is True,
    )


def adapt(schema: Any) -> Schema:
    """One object at the top. It may admit more than the original did, which the server still checks."""
    from jsonschema import Draft202012Validator, FormatChecker, SchemaError

    try:
        if len(json.dumps(schema, allow_nan=False)) > LARGEST_SCHEMA:
            raise ValueError(f"its schema is over {LARGEST_SCHEMA:,} bytes")
        schema = _modern(schema, schema)
        # No format is checked: patterns are in JavaScript's dialect.
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise ValueError("its arguments are not an object")
        properties, required = _merged(schema, schema, {})
    except SchemaError as error:
        raise ValueError(f"its schema is not valid at {error.json_path}") from None
    except RecursionError:
        raise ValueError("its schema is nested too deeply, or is its own definition") from None
    kept = {key: value for key, value in schema.items() if key not in NOT_AT_THE_TOP}
    if any(key in schema for key in (*COMBINATIONS, "$ref")):
        kept.pop("additionalProperties", None)
    adapted = kept | {"type": "object", "properties": properties, "required": sorted(required & properties.keys())}
    _modern(adapted, adapted)  # its references must still lead somewhere
    return adapted


def _merged(node: Any, root: Schema, known: dict[int, tuple[Schema, set[str]]]) -> tuple[Schema, set[str]]:
    """The properties of a schema and of all that it combines, and those that every alternative requires."""
    if not isinstance(node, dict):
        return {}, set()
    if id(node) in known:
        return known[id(node)]
    properties, required = dict(node.get("properties", {})), set(node.get("required", []))
    groups = [[each] for each in node.get("allOf", [])] + [node.get("anyOf"), node.get("oneOf")]
    if "$ref" in node:
        groups.append([_target(node["$ref"], root)])
    for group in filter(None, groups):
        alternatives = [_merged(each, root, known) for each in group]
        required |= set.intersection(*(names for _, names in alternatives))
        for name, each in (item for found, _ in alternatives for item in found.items()):
            if properties.setdefault(name, each) != each:
                properties[name] = _either(properties[name], each)
    known[id(node)] = properties, required
    return properties, required


def _either(*schemas: Any) -> Schema:
    choices = [
        c for each in schemas for c in (each["anyOf"] if isinstance(each, dict) and [*each] == ["anyOf"] else [each])
    ]
    return {"anyOf": list({json.dumps(each): each for each in choices}.values())}


def _modern(node: Any, root: Any) -> Any:
    """Rewrites what older drafts allow and providers refuse."""
    if isinstance(node, list):
        return [_modern(each, root) for each in node]
    if not isinstance(node, dict):
        return node
    node = {key: value for key, value in node.items() if value is not None or key in ("default", "const")}
    if "$ref" in node:
        _target(node["$ref"], root)
    for key in ("required", "exclusiveMinimum", "exclusiveMaximum"):
        if isinstance(node.get(key), bool):
            del node[key]
    if isinstance(items := node.get("items"), list):
        node["items"] = {"anyOf": items} if items else {}
    if "array" in (kinds if isinstance(kinds := node.get("type"), list) else [kinds]):
        node.setdefault("items", {})
    for key, value in node.items():
        if key in SCHEMA_MAPS and isinstance(value, dict):
            node[key] = {name: _modern(each, root) for name, each in value.items()}
        elif key in SUBSCHEMAS:
            node[key] = _modern(value, root)
    return node


def _target(reference: Any, root: Any) -> Any:
    from urllib.parse import unquote

    start, *steps = unquote(str(reference)).split("/")
    try:
        node = {"#": root}[start]
        for step in steps:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
    except LookupError, TypeError, ValueError:
        raise ValueError(f"its schema refers to {str(reference)[:100]}, which is not in it") from None
    return node
