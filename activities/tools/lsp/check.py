"""Finds out whether servers work here."""

from pathlib import PurePath

from vamp.activities.base.results import ToolError
from vamp.activities.tools.lsp.pool import Languages
from vamp.activities.tools.lsp.source import Unavailable
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.files.ripgrep import list_files
from vamp.protocol.errors import UsageError
from vamp.protocol.lsp import ServerCheck
from vamp.settings.programs.languages import LANGUAGES, Language, language_of


async def languages_in_use(workspace: Workspace) -> list[Language]:
    try:
        names = await list_files(workspace, workspace.root)
    except ToolError as error:
        raise UsageError(f"Name the languages to check. {error}") from None
    suffixes = {name.rpartition(".")[2] for name in names if "." in name}
    used = {language_of(PurePath(f"file.{suffix}")) for suffix in suffixes}
    return [language for language in LANGUAGES if language in used]


async def check(languages: Languages, language: Language) -> ServerCheck:
    """Restarts the server, which then stays warm for the folder's sessions."""
    try:
        launch = (await languages.ready(language, languages.workspace.root, afresh=True)).launch
    except Unavailable as error:
        return {"language": language.name, "ok": False, "detail": str(error)}
    where = "in the sandbox" if launch.confined else "with no sandbox, as the project is trusted"
    return {"language": language.name, "ok": True, "detail": f"{launch.name} runs {where}"}
