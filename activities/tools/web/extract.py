"""A program that prints a page's main text as markdown.

Parsing a large page takes seconds and much memory. In a process of its own, it stalls no session and can be stopped.
"""

import signal
import sys
from contextlib import suppress

import trafilatura

MOST_SECONDS = 120  # in case the worker dies first


def main_text(body: bytes, url: str, charset: str) -> str:
    html: bytes | str = body
    with suppress(LookupError):  # with no charset in the header, trafilatura finds one
        html = body.decode(charset, "replace")
    text = trafilatura.extract(html, url, output_format="markdown", include_links=True, favor_recall=True)
    return str(text or trafilatura.html2txt(html))


if __name__ == "__main__":
    signal.alarm(MOST_SECONDS)
    sys.stdout.buffer.write(main_text(sys.stdin.buffer.read(), *sys.argv[1:]).encode(errors="replace"))
