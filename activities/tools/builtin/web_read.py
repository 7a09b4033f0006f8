import asyncio
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from pydantic import Field

from vamp.activities.base.addresses import is_private_host
from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.notes import recall
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.tools.web import hosts
from vamp.protocol.parts import Details

if TYPE_CHECKING:
    from yarl import URL

    from vamp.activities.tools.web.reader import Document, Documents

ASKED = "asked_private"


class WebReadArguments(Arguments):
    url: str
    page: int = Field(1, ge=1)


class WebRead(Tool[WebReadArguments]):
    name = "web_read"
    description = "Read a web page's main text as markdown. Long ones come in pages."
    arguments = WebReadArguments
    effect = "read"

    async def intent(self, args: WebReadArguments, call: Call) -> Intent:
        url, host, kept = await self._locate(args, call)
        if kept:
            return Intent(subject=host)
        if is_private_host(host) or host in recall(call.workspace.events, hosts.PRIVATE):
            if not call.approved:  # a yes to the milder question below must never count as a yes to this one
                call.operation.note(ASKED, True, sync=False)
            return Intent(subject=host, risk=f"it contacts {url.origin()}, a local or private address", insists=True)
        return Intent(subject=host, risk=hosts.risk_of(call.workspace.events, host))

    async def run(self, args: WebReadArguments, call: Call) -> Output:
        url, host, kept = await self._locate(args, call)
        details = Details(notes=hosts.approval(call.approved, host))
        try:
            document = kept or await _read(url, call, details)
            self._documents.keep(call.workspace.site.session, url, document)
            return Output(content=_page(document, args.page), details=details)
        except ToolError as error:
            return Output(content=str(error), failed=True, details=details)

    @cached_property
    def _documents(self) -> Documents:
        from vamp.activities.tools.web.reader import Documents

        return Documents()

    async def _locate(self, args: WebReadArguments, call: Call) -> tuple[URL, str, Document | None]:
        await asyncio.to_thread(import_module, "vamp.activities.tools.web.reader")
        from vamp.activities.tools.web.reader import host_of, parse_url

        url = parse_url(args.url)
        kept = self._documents.kept.get((call.workspace.site.session, url)) if args.page > 1 else None
        return url, host_of(url), kept


async def _read(url: URL, call: Call, details: Details) -> Document:
    from vamp.activities.tools.web.fetch import PrivateAddress
    from vamp.activities.tools.web.reader import host_of, read

    site, reached = call.workspace.site, url
    private = call.approved and bool(call.operation.recall(ASKED))

    def follows(target: URL) -> bool:
        nonlocal reached
        reached, host = target, host_of(target)
        if private:
            return target.origin() == url.origin()
        return not is_private_host(host) and (host == host_of(url) or not hosts.risk_of(call.workspace.events, host))

    def proxy(target: URL) -> str | None:
        return None if private else hosts.proxy_for(site.env, target.scheme, host_of(target))

    try:
        document = await read(url, private=private, follows=follows, proxy=proxy)
    except PrivateAddress as address:
        details.notes[hosts.PRIVATE] = [host_of(reached)]
        raise ToolError(
            f"{reached} leads to the private address {address}, and was not read. "
            "Call web_read with it again to ask the user."
        ) from None
    return document


def _page(document: Document, page: int) -> str:
    count = len(document.pages)
    if page > count:
        raise ToolError(f"The last page of {document.url} is {count}.")
    more = f" Go on with page={page + 1}." if page < count else ""
    footer = f"\n\n[Page {page} of {count}.{more}]" if count > 1 else ""
    return f"{document.url}\n\n{document.pages[page - 1]}{footer}"


TOOL = WebRead()
