"""Prompts and resources."""

import json
import shlex

import mcp_types as types
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.tools.mcp.support import configure, notices, unruly
from tests.support.driver import data_of
from vamp.activities.tools.mcp.messages import arguments_for, attach_resources, expand_prompt
from vamp.activities.tools.mcp.offers import list_offers
from vamp.activities.tools.mcp.results import to_output
from vamp.cli.slash.completion import suggest
from vamp.client import Client
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.mcp import ServerConfig
from vamp.settings.mcp.config import Expanded

PROMPT = {"name": "s:p", "arguments": {"city": True, "state": False}}
DOCUMENT = "all:demo://resource/static/document/features.md"


@pytest.fixture
def everything(npm_folder):
    return {"command": str(npm_folder / "node_modules/.bin/mcp-server-everything")}


@pytest.mark.parametrize(
    ("texts", "data", "added"),
    [
        (["Found 2 rows."], {"rows": [1, 2]}, True),
        (['{"a": 1}'], {"a": 1, "b": 2}, True),
        ([], {"result": []}, True),
        (["3"], {"errors": 3}, True),
        (["Done.", '{\n "b": "\\u00e9",\n "a": 1}'], {"a": 1, "b": "é"}, False),
        (["hello"], {"result": "hello"}, False),
        (["1", "2"], {"result": [1, 2]}, False),
    ],
)
def test_structured_data_is_given_unless_the_text_has_it(texts, data, added):
    result = types.CallToolResult(content=[types.TextContent(text=each) for each in texts], structured_content=data)
    output = to_output(result, "tool", None, Expanded(ServerConfig(command="a"), {}))
    assert output.content == "\n".join(texts + [json.dumps(data)] * added)


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("Oslo", ["Oslo"]),
        ('"New York" New York', ["New York", "New York"]),
        ("state='a b' Oslo", ["Oslo", "a b"]),
        ("x=1 it's C:\\a", ["x=1", "it's C:\\a"]),
        ('Oslo keep "this"\n  as it is', ["Oslo", 'keep "this"\n  as it is']),
    ],
)
def test_arguments_come_in_order_or_by_name(typed, values):
    assert arguments_for(PROMPT, typed) == dict(zip(PROMPT["arguments"], values, strict=False))


@given(st.lists(st.text('ab =\n"é'), min_size=2, max_size=2))
def test_a_quoted_argument_arrives_whole(values):
    given = dict(zip(PROMPT["arguments"], values, strict=True))
    assert arguments_for(PROMPT, " ".join(f"{name}={shlex.quote(value)}" for name, value in given.items())) == given


async def test_the_reference_server_s_prompts_and_resources(session, everything):
    configure(session.home, all=everything, plain=unruly(), broken=unruly("crash"), off={"disabled": True})
    servers, workspace = session.host.mcp.servers, session.workspace
    names = {offer["name"] for offer in await list_offers(servers, session.site, wait=True)}
    assert {"all:args-prompt", DOCUMENT, "all:demo://resource/dynamic/text/"} <= names

    async def expanded(text):
        return (await expand_prompt(servers, workspace, text))[0]

    assert "Oslo, Viken" in await expanded("/all:args-prompt state=Viken Oslo")
    assert "[demo://resource/dynamic/text/2]\nResource 2" in await expanded("/all:resource-prompt Text 2")
    assert [await expanded(text) for text in ("/off:a", "/usr/bin:x")] == ["/off:a", "/usr/bin:x"]
    for text, error, cause in [
        ("/all:args-prompt", UsageError, r"The form is: /all:args-prompt CITY \[STATE\]"),
        ("/all:simple-prompt more", UsageError, "The form is"),
        ("/all:arg-prompt", UsageError, "Did you mean `all:args-prompt`"),
        ("/all:resource-prompt Nothing 1", VampError, "Invalid resourceType"),
        ("/broken:a", VampError, "not available: it exited"),
    ]:
        with pytest.raises(error, match=cause):
            await expanded(text)

    text = f"(@{DOCUMENT}), @all:demo://resource/dynamic/blob/7 @all:demo://none @me:home me@all:x"
    (document, blob, missing), _ = await attach_resources(servers, workspace, text)
    assert (document.path, document.content[:1]) == (DOCUMENT, "#") and blob.content.startswith("Resource 7")
    assert missing.content.startswith("[Not attached.") and "Did not attach all:demo://none" in notices(session)[0]


def test_they_are_completed_and_reach_the_model_from_each_interface(vamp, model, everything, request):
    configure(vamp.home, all=everything)
    request.addfinalizer((vamp.home.root / "mcp.json").unlink)
    [message] = data_of(vamp.turn(f"/all:args-prompt Oslo @{DOCUMENT}"), "user_message")
    assert message["content"].startswith("What's weather in Oslo") and message["attachments"][0]["path"] == DOCUMENT
    assert "/all:args-prompt CITY [STATE]" in vamp(input="/help\n/all:args-prompt Lima\n").stdout
    assert "What's weather in Lima?" in json.dumps(model.requests[-1].body["messages"])
    assert "The form is" in vamp("run", "/all:args-prompt", status=2).stderr
    with Client(vamp.home, cwd=vamp.cwd, env=vamp.env) as client:
        session = client.new()
        assert [each.text for each in suggest(session, "/all:si")] == ["/all:simple-prompt"]
        assert [each.text for each in suggest(session, "See @featu")] == [DOCUMENT]
