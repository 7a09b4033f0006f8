import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from vamp.activities.tools.mcp.specs import NOT_AT_THE_TOP, adapt, property_name, read_spec, tool_name

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
NAMES = st.text("a_1. é", min_size=1, max_size=4) | st.text("ab", min_size=60, max_size=70)
KEYWORDS = st.sampled_from([*NOT_AT_THE_TOP, "type", "properties", "required", "items", "$defs", "a"])
LEAVES = st.sampled_from([None, True, 1, "a", "object", "array", "#", "#/$defs/a", "#/anyOf/0", "#/properties", {}])
JUNK = st.recursive(LEAVES, lambda each: st.lists(each, max_size=3) | st.dictionaries(KEYWORDS, each, max_size=3))


def test_a_legal_name_is_kept():
    assert tool_name("git-hub", "create_issue") == "git-hub__create_issue"


@given(st.sets(st.tuples(NAMES, NAMES)))
def test_names_are_legal_and_distinct(pairs):
    names = {tool_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)


@given(st.sets(NAMES | st.text(max_size=3)))
def test_any_property_gets_a_legal_name_and_its_own_back(names):
    inner = {"type": "array", "items": {"properties": dict.fromkeys(names, TEXT), "required": [*names]}}
    spec = read_spec({"name": "list", "inputSchema": {"properties": {"rows": inner}}})
    row = spec.parameters["properties"]["rows"]["items"]
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) for name in row["properties"])
    assert row["required"] == [*row["properties"]]
    given = dict(zip(row["properties"], names, strict=True))
    assert spec.for_server({"rows": [given]}) == {"rows": [{name: name for name in names}]}


def test_keys_that_only_look_like_a_renamed_property_are_left_alone():
    spec = read_spec({"name": "list", "inputSchema": {"properties": {"$top": NUMBER, "top": TEXT, "body": {}}}})
    body = {"top": 1, "_top": 2, "$top": 3}
    assert spec.for_server({property_name("$top"): 5, "top": "a", "body": body}) == {
        "$top": 5,
        "top": "a",
        "body": body,
    }


def test_references_survive_renaming():
    node = {"properties": {"@next": {"$ref": "#/properties/$node"}, "id": NUMBER}}
    schema, _ = adapt({"properties": {"$node": node}})
    check, outer, inner = Draft202012Validator(schema), property_name("$node"), property_name("@next")
    assert check.is_valid({outer: {inner: {inner: {"id": 1}}}})
    assert not check.is_valid({outer: {inner: {inner: {"id": "one"}}}})


def test_alternatives_become_one_object():
    one = {"properties": {"kind": {"const": "one"}, "id": NUMBER}, "required": ["kind", "id"]}
    two = {"properties": {"kind": {"const": "two"}, "name": TEXT}, "required": ["kind", "name"]}
    always = {"properties": {"token": TEXT}, "required": ["token"]}
    schema, _ = adapt({"oneOf": [one, {"$ref": "#/$defs/two"}], "allOf": [always], "$defs": {"two": two}})
    kind = {"anyOf": [{"const": "one"}, {"const": "two"}]}
    assert schema["properties"] == {"kind": kind, "id": NUMBER, "name": TEXT, "token": TEXT}
    assert schema["required"] == ["kind", "token"]


def test_older_drafts_are_brought_up_to_date():
    old = {"list": {"type": "array", "required": True}, "pair": {"type": "array", "items": [TEXT, NUMBER]}}
    assert adapt({"type": "object", "properties": old, "required": None})[0]["properties"] == {
        "list": {"type": "array", "items": {}},
        "pair": {"type": "array", "items": {"anyOf": [TEXT, NUMBER]}},
    }


def test_a_recursive_property_and_a_javascript_pattern_are_kept():
    properties = {"child": {"$ref": "#"}, "items": TEXT | {"pattern": r"^\p{L}+$"}}
    assert adapt({"properties": properties})[0]["properties"] == properties


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"properties": {"a": {"type": "text"}}}, r"not valid at \$.properties.a.type"),
        ({"properties": {"a": {"$ref": "other.json"}}}, "refers to other.json"),
        ({"$ref": "#"}, "its own definition"),
        ({"description": "a" * 60_000}, "over 50,000 bytes"),
    ],
)
def test_what_cannot_be_adapted_says_why(schema, reason):
    with pytest.raises(ValueError, match=reason):
        adapt(schema)


@given(st.dictionaries(KEYWORDS, JUNK, max_size=3) | JUNK)
def test_any_schema_is_adapted_or_refused(junk):
    with suppress(ValueError):
        schema, _ = adapt(junk)
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
        assert not schema.keys() & set(NOT_AT_THE_TOP)
