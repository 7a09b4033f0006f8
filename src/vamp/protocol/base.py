from uuid import NAMESPACE_OID, uuid5

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Skips fields that it doesn't know, so that records of other releases open."""

    model_config = ConfigDict(defer_build=True)  # a client pays only for the models that it uses


def stable_id(*parts: object) -> str:
    """An id made from what a thing means, so that every retry and replay arrives at the same one."""
    return str(uuid5(NAMESPACE_OID, "/".join(map(str, parts))))
