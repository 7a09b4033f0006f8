"""The one way to vamp's service, for its own interfaces and for other programs.

It is on the path to every first request, so what is slow to import is loaded when it is needed.
"""

from vamp.client.asynchronous import AsyncClient, AsyncSession
from vamp.client.blocking import Client
from vamp.client.session import Session
from vamp.client.turn import Result
from vamp.protocol.errors import VampError
from vamp.protocol.requests import new_id

__all__ = ["AsyncClient", "AsyncSession", "Client", "Result", "Session", "VampError", "new_id"]
