"""For the tests and benchmarks that have yet to import it from `vamp.client`."""

from vamp.client import new_id

__all__ = ["new_id"]
