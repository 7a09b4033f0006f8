class NotSent(Exception):
    """The server never took the call, so sending it again is safe."""


class CutOff(Exception):
    """The connection ended while the server had the call."""
