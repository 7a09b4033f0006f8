"""The search library runs against a loopback page in the layout that it expects of DuckDuckGo."""

import pytest
from ddgs.engines.duckduckgo import Duckduckgo

from tests.activities.tools.web.asking import intent_of, use_with_yes
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.web_search import HOST, TOOL

REAL_URL = Duckduckgo.search_url
RESULT = '<div class="result__body"><h2><a>{}</a></h2><a href="{}">{}</a></div>'


@pytest.fixture(autouse=True)
def on_loopback(site, monkeypatch):
    monkeypatch.setattr(Duckduckgo, "search_url", f"{site.url}/html/")


def test_the_question_names_the_host_that_the_library_uses():
    assert REAL_URL.startswith(f"https://{HOST}/")


async def test_gives_results_and_asks_once(session, site):
    results = [
        RESULT.format("Buy now", "https://duckduckgo.com/y.js?ad=1", "An advertisement"),
        RESULT.format("Temporal", "//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2Fdocs&rut=1", "<b>Durable</b> café"),
    ]
    site.serve("/html/", f"<html><body>{''.join(results)}</body></html>", "text/html; charset=utf-8")
    assert (await intent_of(session, TOOL, query="a")).risk
    output = await use_with_yes(session, TOOL, query="a&b=c")
    assert output.content == "Temporal\nhttps://a.test/docs\nDurable café"
    assert "q=a%26b%3Dc" in site.asked[0]
    assert (await intent_of(session, TOOL, query="b")).risk is None


async def test_no_results_differs_from_a_refusal(session, site):
    site.serve("/html/", "<html><body>Nothing</body></html>", "text/html")
    assert (await use_with_yes(session, TOOL, query="a")).content == "No results."
    site.serve("/html/", "Are you a bot?", "text/html", 202)
    assert "refused" in (await use_with_yes(session, TOOL, query="a")).content


async def test_a_network_failure_is_one_error_result(session, site):
    site.serve("/html/", "cut", content_length="100")
    output = await use_with_yes(session, TOOL, query="a")
    assert output.failed
    assert output.content.startswith("The search failed")


@pytest.mark.parametrize("query", [" ", "a" * 501])
async def test_a_bad_query_is_refused(session, query):
    with pytest.raises(ToolError, match="1 to 500"):
        await intent_of(session, TOOL, query=query)
