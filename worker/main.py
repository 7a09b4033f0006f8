"""The worker's process. The supervisor starts it with the home, the listening socket and a line to itself."""

import gc
import logging
import os
import socket
import sys
from pathlib import Path


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    listener, supervisor = (socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[2:4])
    listener.set_inheritable(False)
    supervisor.set_inheritable(False)

    gc.disable()  # imports make no garbage, and looking for it is a quarter of their time. `serve` turns it on
    from vamp.settings.models.catalogue import catalogue

    catalogue()  # first, so that the imports fill the memory that parsing it frees
    from vamp.activities.tools.registry import builtin_tools

    builtin_tools()  # before LiteLLM: to find their fields' descriptions, pydantic searches all that is imported
    import asyncio

    from vamp.settings.home import Home
    from vamp.worker.service import serve

    asyncio.new_event_loop().run_until_complete(serve(Home(Path(sys.argv[1])), listener, supervisor))
    os._exit(0)  # what is still in flight is the next worker's to pick up, exactly as after a crash


if __name__ == "__main__":
    main()
