import sys

from vamp.cli.arguments.flags import with_flags
from vamp.protocol.errors import UsageError
from vamp.protocol.flags import Flags


@with_flags
def acp(flags: Flags) -> None:
    """Serve the Agent Client Protocol on stdin and stdout, for Zed, JetBrains, Neovim and other editors."""
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("`vamp acp` is for an editor to start. Put it in the editor's settings as an agent's command.")
    import asyncio

    from vamp.cli.acp.agent import serve

    asyncio.run(serve(flags))
