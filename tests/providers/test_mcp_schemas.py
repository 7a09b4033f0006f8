"""An MCP tool with an awkward schema reaches each provider whole, and its server gets the arguments that it named."""

import json

import pytest

from tests.activities.tools.mcp.support import ask, new_turn, unruly
from tests.doubles import FORMATS, Gemini
from tests.doubles.library import complete
from vamp.activities.tools.mcp.specs import adapt

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
BY_ID, BY_NAME = ({"type": "object", "properties": each} for each in ({"id": NUMBER}, {"name": TEXT}))
AWKWARD = {
    "type": "object",
    "properties": {
        "$top": NUMBER,
        "filter[state]": {"type": "object", "properties": {"@odata.type": TEXT}},
        "either": {"oneOf": [BY_ID, BY_NAME]},
        "both": {"allOf": [BY_ID, BY_NAME]},
        "wrapped": {"allOf": [{"$ref": "#/$defs/id"}]},
        "same": {"$ref": "#/properties/either/oneOf/1"},
    },
    "required": ["$top"],
    "$defs": {"id": BY_ID},
}


@pytest.mark.parametrize("kind", FORMATS)
async def test_each_provider_takes_the_tool(kind):
    with kind() as double:
        await complete(double, adapt(AWKWARD)[0])
    assert len(double.requests[0].tools["look"]["properties"]) == len(AWKWARD["properties"])


async def test_gemini_gets_the_whole_schema():
    with Gemini() as double:
        await complete(double, adapt(AWKWARD)[0])
    sent = double.requests[0].tools["look"]["properties"]
    assert sent["either"] == {"anyOf": [BY_ID, BY_NAME]}
    assert sent["both"]["properties"] == {"id": NUMBER, "name": TEXT}
    assert (sent["wrapped"], sent["same"]) == (BY_ID, BY_NAME)


async def test_the_server_and_the_user_see_the_real_names(session, workspace):
    (workspace / "tools.json").write_text(json.dumps([{"name": "list", "inputSchema": AWKWARD}]))
    tool = (await new_turn(session, graph=unruly()))["graph__list"]
    [top] = tool.schema()["required"]
    assert tool.summary(tool.parse({top: 5})) == '"$top": 5'
    assert await ask(session, tool, **{top: 5}) == {"$top": 5}
