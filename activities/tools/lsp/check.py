"""Finds out whether servers work here."""

from pathlib import PurePath

from vamp.activities.steps.session import Session
from vamp.activities.tools.lsp.pool import Pool
from vamp.activities.tools.lsp.source import Unavailable
from vamp.activities.tools.tool import ToolError
from vamp.activities.workspace.files.ripgrep import list_files
from vamp.protocol.errors import UsageError
from vamp.protocol.lsp import ServerCheck
from vamp.settings.programs.languages import LANGUAGES, Language, language_of


async def languages_in_use(session: Session) -> list[Language]:
    try:
        names = await list_files(session, session.workspace)
    except ToolError as error:
        raise UsageError(f"Name the languages to check. {error}") from None
    suffixes = {name.rpartition(".")[2] for name in names if "." in name}
    used = {language_of(PurePath(f"file.{suffix}")) for suffix in suffixes}
    return [language for language in LANGUAGES if language in used]


async def check(session: Session, language: Language) -> ServerCheck:
    """Restarts the server, which then stays warm for the folder's sessions."""
    try:
        launch = (await session.warm[Pool].ready(session, language, session.workspace, afresh=True)).launch
    except Unavailable as error:
        return {"language": language.name, "ok": False, "detail": str(error)}
    where = "in the sandbox" if launch.confined else "with no sandbox, as the project is trusted"
    return {"language": language.name, "ok": True, "detail": f"{launch.name} runs {where}"}
