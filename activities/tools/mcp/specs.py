"""Puts the tools that servers list into a form that every provider takes: one bad tool fails a whole request."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from vamp.protocol.base import Model

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 4000
LARGEST_SCHEMA = 50_000  # bytes
COMBINATIONS = ("allOf", "anyOf", "oneOf")
NOT_AT_THE_TOP = (*COMBINATIONS, "$ref", "$schema", "enum", "const", "not", "if", "then", "else")
SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
SUBSCHEMAS = (*COMBINATIONS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else")
PLAIN_REFERENCE = re.compile(r"#(/(\$defs|definitions)/[^/]+)?")

Schema = dict[str, Any]


class Spec(Model):
    name: str  # as its server knows it
    description: str
    parameters: Schema
    read_only: bool
    idempotent: bool
    real_names: dict[str, str] = {}  # of the properties that the model knows by another

    def for_server(self, arguments: Any) -> Any:
        """The model's arguments under their real names. A stand-in holds a hash, so no other key is taken for one."""
        if isinstance(arguments, dict):
            return {self.real_names.get(name, name): self.for_server(each) for name, each in arguments.items()}
        return [self.for_server(each) for each in arguments] if isinstance(arguments, list) else arguments


def tool_name(server: str, tool: str) -> str:
    """`server__tool`, made legal. A hash keeps apart the names that this would make equal."""
    prefix, name = (re.sub(r"[^A-Za-z0-9_-]", "_", each) for each in (server, tool))
    legal = re.sub(r"^(?![A-Za-z_])", "_", f"{prefix}__{name}")
    if legal == f"{server}__{tool}" and len(legal) <= LONGEST_NAME and "__" not in f"{server}_":
        return legal
    return _hashed(legal, [server, tool])


def property_name(name: str) -> str:
    """Gemini's rule is the strictest: letters, digits and underscores."""
    legal = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_]+", "_", name)
    return name if legal == name and len(name) <= LONGEST_NAME else _hashed(re.sub("_+", "_", legal), name)


def _hashed(legal: str, original: Any) -> str:
    digest = hashlib.sha256(json.dumps(original).encode()).hexdigest()[:6]
    return f"{legal[: LONGEST_NAME - len(digest) - 1]}_{digest}"


def read_spec(listed: Any) -> Spec:
    """Raises `ValueError` with the reason that the tool cannot be offered."""
    if not (isinstance(listed, dict) and isinstance(listed.get("name"), str) and listed["name"]):
        raise ValueError("it has no name")
    hints = listed["annotations"] if isinstance(listed.get("annotations"), dict) else {}
    parameters, real_names = adapt(listed.get("inputSchema") or {})
    return Spec(
        name=listed["name"],
        description=str(listed.get("description") or listed["name"])[:LONGEST_DESCRIPTION],
        parameters=parameters,
        real_names=real_names,
        read_only=hints.get("readOnlyHint") is True,
        idempotent=hints.get("idempotentHint") is True,
    )


def adapt(schema: Any) -> tuple[Schema, dict[str, str]]:
    """One object at the top, and the real names of its renamed properties.

    It may admit more than the original did, which the server still checks.
    """
    try:
        if len(json.dumps(schema, allow_nan=False)) > LARGEST_SCHEMA:
            raise ValueError(f"its schema is over {LARGEST_SCHEMA:,} bytes")
        schema = _checked(_modern(schema, schema))
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise ValueError("its arguments are not an object")
        properties, required = _merged(schema, schema, {})
        kept = {key: value for key, value in schema.items() if key not in NOT_AT_THE_TOP}
        if any(key in schema for key in (*COMBINATIONS, "$ref")):
            kept.pop("additionalProperties", None)
        top = {"type": "object", "properties": properties, "required": sorted(required & properties.keys())}
        return _portable(kept | top, schema)
    except RecursionError:
        raise ValueError("its schema is nested too deeply, or is its own definition") from None


def _checked(schema: Any) -> Any:
    from jsonschema import Draft202012Validator, FormatChecker, SchemaError

    try:
        # No format is checked: patterns are in JavaScript's dialect.
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
    except SchemaError as error:
        raise ValueError(f"its schema is not valid at {error.json_path}") from None
    return schema


def _portable(top: Schema, root: Schema) -> tuple[Schema, dict[str, str]]:
    """Renames what providers refuse, and rewrites what is lost on the way to Gemini."""
    real_names: dict[str, str] = {}
    moved: Schema = {}

    def rename(name: str) -> str:
        if (legal := property_name(name)) != name:
            real_names[legal] = name
        return legal

    def rewrite(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        node = _with_subschemas(_without_all_of(node), rewrite)
        if "oneOf" in node:
            node["anyOf"] = [*node.get("anyOf", []), *node.pop("oneOf")]
        if "properties" in node:
            node["properties"] = {rename(name): each for name, each in node["properties"].items()}
        if "required" in node:
            node["required"] = [rename(name) for name in node["required"]]
        if not PLAIN_REFERENCE.fullmatch(reference := node.get("$ref", "#")):
            if (name := _hashed("part", reference)) not in moved:
                moved[name] = {}  # it may refer to itself
                moved[name] = rewrite(_checked(_modern(_target(reference, root), root)))
            node["$ref"] = f"#/$defs/{name}"
        return node

    schema = rewrite(top)
    return schema | ({"$defs": schema.get("$defs", {}) | moved} if moved else {}), real_names


def _without_all_of(node: Schema) -> Schema:
    """Its parts as one schema, unless several are themselves references or choices."""
    own = {key: value for key, value in node.items() if key != "allOf"}
    parts = [*(_without_all_of(each) for each in node.get("allOf", []) if isinstance(each, dict)), own]
    if len(parts) == 1 or sum(any(key in part for key in (*COMBINATIONS, "$ref")) for part in parts) > 1:
        return node
    whole = {key: value for part in parts for key, value in part.items() if key != "additionalProperties"}
    if "properties" in whole:
        whole["properties"] = {name: each for part in parts for name, each in part.get("properties", {}).items()}
    if "required" in whole:
        whole["required"] = sorted({name for part in parts for name in part.get("required", [])})
    return whole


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
    return _with_subschemas(node, lambda each: _modern(each, root))


def _with_subschemas(node: Schema, change: Callable[[Any], Any]) -> Schema:
    node = dict(node)
    for key, value in node.items():
        if key in SCHEMA_MAPS and isinstance(value, dict):
            node[key] = {name: change(each) for name, each in value.items()}
        elif key in SUBSCHEMAS:
            node[key] = [change(each) for each in value] if isinstance(value, list) else change(value)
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
