import gzip
import itertools
import socket
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.activities.tools.web.asking import intent_of, use_with_yes
from tests.support.calls import new_call, use
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.web_read import TOOL
from vamp.activities.tools.web import fetch, reader
from vamp.scripted import call

PROSE = "A retry returns the recorded result, so that no command ever runs a second time by accident. " * 4
ARTICLE = f"""<html><head><title>Guide</title><script>var tracker = 1</script></head><body>
<nav><a href="/">Home</a> <a href="/pricing">Pricing</a></nav>
<main><article><h1>Café guide</h1><p>{PROSE} See <a href="../api">the API</a>.</p>
<pre><code>def run():
    return 1 &lt; 2</code></pre><p>{PROSE}</p></article></main><footer>Cookie settings</footer></body></html>"""


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Every name leads to loopback, and no lookup leaves the machine."""
    names, real = [], socket.getaddrinfo

    def lookup(host, *args, **options):
        names.append(host)
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    return names


@pytest.fixture
def public(monkeypatch):
    """Loopback passes for a public address."""
    monkeypatch.setattr(fetch, "is_private_address", lambda _: False)


def named(url, name):
    return url.replace("127.0.0.1", name)


async def read(session, url, **args):
    return await use_with_yes(session, TOOL, url=url, **args)


async def test_gives_the_main_text_as_markdown(session, site):
    text = (
        await read(session, site.serve("/v2/guide/", ARTICLE.encode("latin-1"), "text/html; charset=iso-8859-1"))
    ).content
    assert "# Café guide" in text
    assert f"[the API]({site.url}/v2/api)" in text
    assert "```\ndef run():\n    return 1 < 2\n```" in text
    assert not any(word in text for word in ("Pricing", "tracker", "Cookie"))


async def test_a_page_with_no_text_says_so(session, site):
    url = site.serve("/", "<html><body><div id=app></div><script>go()</script></body></html>", "text/html")
    assert "may need JavaScript" in (await read(session, url)).content


@pytest.mark.parametrize(
    ("encoding", "type"),
    [
        ("utf-8", "application/json"),
        ("utf-8-sig", "text/plain; charset=utf-8"),
        ("utf-16", "text/plain"),
        ("cp1252", "text/plain; charset=windows-1252"),
        ("utf-8", "text/plain; charset=nonsense"),
    ],
)
async def test_text_comes_as_it_is(session, site, encoding, type):
    url = site.serve("/", '{"<b>": "né"}'.encode(encoding), type)
    assert (await read(session, url)).content == f'{url}\n\n{{"<b>": "né"}}'


async def test_later_pages_need_no_request_and_no_question(session, site):
    url = site.serve("/long", "".join(f"line {number}\n" for number in range(5000)))
    assert (await read(session, url)).content.endswith("[Page 1 of 3. Go on with page=2.]")
    assert (await intent_of(session, TOOL, url=url, page=3)).risk is None
    assert (await read(session, url, page=3)).content.endswith("line 4999\n\n\n[Page 3 of 3.]")
    assert (await read(session, url, page=4)).content == f"The last page of {url} is 3."
    assert site.asked == ["/long"]


@given(st.text("ab\n"), st.integers(2, 20))
def test_pages_hold_the_whole_text(text, size):
    pages = reader.paginate(text, size)
    assert "".join(pages) == text
    assert all(len(page) <= size for page in pages)


async def test_size_is_capped(session, site):
    endless = site.serve("/endless", itertools.repeat(b"a" * 65536))
    packed = site.serve("/packed", gzip.compress(b"a" * (30 << 20), 1), content_encoding="gzip")
    for url in endless, packed:
        assert "Only the first 10 MB were read" in (await read(session, url, page=525)).content


async def test_time_is_capped(session, site, monkeypatch):
    monkeypatch.setattr(reader, "MOST_SECONDS", 0.2)
    done = threading.Event()
    output = await read(session, site.serve("/", iter(done.wait, True)))
    done.set()
    assert output.failed
    assert "took over 0.2 seconds" in output.content


async def test_failures_name_their_cause(session, site):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        causes = {
            site.url + "/missing": "HTTP 404.\nNo such page",
            site.serve("/a.pdf", b"%PDF", "application/pdf"): "application/pdf, not text",
            site.serve("/a.bin", b"\x7fELF\x02\xff\0", "application/octet-stream"): "is not text",
            site.serve("/loop", status=302, location="/loop"): "redirects more than 10 times",
            site.serve("/file", status=302, location="file:///notes.txt"): "not an http or https URL",
            f"http://127.0.0.1:{unused.getsockname()[1]}": "Cannot connect",
        }
        for url, cause in causes.items():
            output = await read(session, url)
            assert output.failed
            assert cause in output.content


@pytest.mark.parametrize(
    "url", ["", "file:///a", "ftp://a.test", "http://", "http://[", "http://a:b", "http://u:p@a.test"]
)
async def test_nobody_is_asked_about_a_bad_url(session, url):
    with pytest.raises(ToolError):
        await intent_of(session, TOOL, url=url)


async def test_a_new_host_asks_once_and_is_not_looked_up_before(session, site, public, lookups):
    url = named(site.url, "Docs.Example.test") + "/missing"
    intent = await intent_of(session, TOOL, url=url)
    assert (intent.subject, intent.insists, lookups) == ("docs.example.test", False, [])
    assert "docs.example.test" in intent.risk
    await use(session, TOOL, url=url)  # a rule let it through, not a person
    assert (await intent_of(session, TOOL, url=url)).risk
    await read(session, url)
    assert (await intent_of(session, TOOL, url="docs.example.test./other")).risk is None
    assert (await intent_of(session, TOOL, url="sub.docs.example.test")).risk


async def test_a_local_address_asks_every_time(session, site):
    url = site.serve("/", "hello")
    assert (await use(session, TOOL, url=url)).failed
    assert site.asked == []
    assert "hello" in (await read(session, url)).content
    assert (await intent_of(session, TOOL, url=url)).insists


async def test_a_name_that_leads_to_a_private_address_asks_again(session, site):
    url = named(site.serve("/", "hello"), "docs.example.test")
    earlier, args = (await new_call(session)), TOOL.parse({"url": url})
    assert not (await TOOL.intent(args, earlier)).insists
    assert "private address 127.0.0.1" in (await read(session, url)).content

    earlier = replace(earlier, approved=True)  # as a new host only
    await TOOL.intent(args, earlier)
    assert (await TOOL.run(args, earlier)).failed
    assert site.asked == []

    assert (await intent_of(session, TOOL, url=url)).insists
    assert "hello" in (await read(session, url)).content


async def test_a_redirect_is_followed_only_to_an_approved_host(session, site, public, lookups):
    target = named(site.serve("/new", "arrived"), "b.example.test")
    site.serve("/hop", status=301, location=target)
    start = named(site.serve("/old", status=302, location="/hop"), "a.example.test")
    assert f"redirects to {target}" in (await read(session, start)).content
    assert site.asked == ["/old", "/hop"]
    assert "b.example.test" not in lookups
    await read(session, target)
    assert (await read(session, start)).content == f"{target}\n\narrived"


async def test_a_yes_to_one_local_port_is_no_yes_to_another(session, sites):
    first, second = sites(), sites()
    output = await read(session, first.serve("/", status=307, location=second.serve("/admin", "secret")))
    assert f"redirects to {second.url}/admin" in output.content
    assert second.asked == []


async def test_the_users_proxy_is_used(session, site, public):
    site.serve("http://docs.example.test/a", "by proxy")
    session.env |= {"http_proxy": site.url, "no_proxy": "other.test"}
    assert "by proxy" in (await read(session, "http://docs.example.test/a")).content


async def test_a_proxy_does_not_hide_a_private_address(session, site):
    session.env |= {"http_proxy": site.url, "no_proxy": ""}
    assert "private address" in (await read(session, "http://docs.example.test/a")).content
    assert site.asked == []


def test_a_local_address_asks_even_with_yes(vamp, model, site):
    model.play(call("web_read", url=site.serve("/", ARTICLE, "text/html")), "Done.")
    session = vamp.detach("Read it.", "--yes")
    assert "local or private" in vamp.wait_for(session, "interrupt_request")["payload"]["why"]
    assert site.asked == []
    vamp("approve", session)
    assert "# Café guide" in vamp.wait_for(session, "tool_result")["content"]
    vamp.wait_for(session, "turn_end")
