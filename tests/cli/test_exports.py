"""What a user typed is what a reader of the export sees."""

from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.calls import record
from vamp.cli.exports import as_html, as_markdown
from vamp.cli.exports.markdown import inert
from vamp.cli.exports.sections import literal
from vamp.protocol import events as e

TYPED = "Fix __init__.py: 2*3*4 <script>alert(1)</script> &amp; C:\\dir\\*\n\n    indented\n# no heading\n```\n[a](b) #"
VIEWER = MarkdownIt("commonmark").enable(["strikethrough", "table"])
PIECES = ["_", "__", "*", "`", "```", "\\", "<b>", "<div>", "<!--", "&amp;", "![i](x)", "[", "#", "~~", "a", " ", "|"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("viewed", [as_html, lambda *of: VIEWER.render(as_markdown(*of))], ids=["html", "md"])
async def test_a_prompt_stays_text_and_a_reply_is_markdown_without_html(session, viewed):
    reply = "It is **fixed**.\n\nNot <script>this</script>, nor ![a](http://example.test/a).\n\n`List<T>` stays."
    await record(session, e.UserMessage(content=TYPED), e.AssistantMessage(model="m", content=reply))
    page = Page(viewed(session.home, session.id))
    assert TYPED in page.text and page.text.count("Fix __init__.py: 2*3*4 <script>") > 1  # the heading too
    assert "<script>this</script>" in page.text and "List<T> stays" in page.text
    assert "strong" in page.tags and not page.tags & {"script", "img"}


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).map(str.strip).filter(bool))
def test_any_title_is_shown_as_it_is(title):
    page = Page(VIEWER.render(f"# {literal(title)}"))
    assert (page.text, page.tags) == (f"{title}\n", {"h1"})


@given(st.lists(st.sampled_from([*PIECES, "\n", "\n\n", "- ", "> ", "    "])).map("".join))
def test_no_reply_gets_html_or_an_image_into_markdown(reply):
    html = VIEWER.render(inert(reply))
    assert not [mark for mark in ("<b>", "<div>", "<!--", "<img") if mark in html]
