"""Requests that start language servers."""

from vamp.activities.tools.lsp.check import check, languages_in_use
from vamp.protocol.lsp import CheckServers, ServerCheck
from vamp.settings.programs.language_servers import language_named
from vamp.worker.routes.about import foreseen
from vamp.worker.routes.table import Connection, route


@route
async def check_servers(request: CheckServers, connection: Connection) -> list[ServerCheck]:
    session = await foreseen(request, connection)
    languages = [language_named(name) for name in request.languages] or await languages_in_use(session.workspace)
    return [await check(session.languages, language) for language in languages]
