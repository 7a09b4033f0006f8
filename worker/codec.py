"""Seals every payload, because Temporal's dev server lets anyone read and write."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Any, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import ValidationError
from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    BinaryNullPayloadConverter,
    CompositePayloadConverter,
    DataConverter,
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
    SerializationContext,
    WithSerializationContext,
)

from vamp.protocol.errors import VampError
from vamp.records.blobs import Blobs
from vamp.settings.home import Home
from vamp.settings.service.keys import key_file, payload_keys
from vamp.settings.userfiles import stamp

SEALED = b"binary/vamp-sealed"
STORED = b"binary/vamp-stored"
LARGEST_INLINE = 128 * 1024
NONCE_BYTES = 12


def nothing() -> Payload:
    """What a bad payload decodes to. A codec that raised would wedge the workflow."""
    return Payload(metadata={"encoding": b"binary/null"})


class Keyring:
    """Follows the key file, so that a rotation needs no restart."""

    def __init__(self, home: Home, keys: Sequence[bytes]) -> None:
        self._home, self._file = home, key_file(home)
        self._stamp, self._ciphers = stamp(self._file), self._by_id(keys)

    def ciphers(self) -> dict[bytes, AESGCM]:
        if (now := stamp(self._file)) != self._stamp and self._file.exists():
            with suppress(VampError, OSError):  # it is half written
                self._stamp, self._ciphers = now, self._by_id(payload_keys(self._home))
        return self._ciphers

    @staticmethod
    def _by_id(keys: Sequence[bytes]) -> dict[bytes, AESGCM]:
        return {hashlib.sha256(key).hexdigest()[:8].encode(): AESGCM(key) for key in keys}


class Seal(PayloadCodec, WithSerializationContext):
    """AES-GCM under the first key. The others only open what was sealed before a rotation."""

    def __init__(self, home: Home, keys: Sequence[bytes]) -> None:
        self._home = home
        self._keyring = Keyring(home, keys)
        self._session = ""

    def with_context(self, context: SerializationContext) -> Self:
        seal = copy(self)
        seal._session = (getattr(context, "workflow_id", None) or "").partition("/")[0]
        return seal

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._seal(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._open(payload) for payload in payloads]

    def _seal(self, payload: Payload) -> Payload:
        plain = payload.SerializeToString()
        # A large value of a session that lives here stays here, and history holds its hash.
        if len(plain) > LARGEST_INLINE and self._session and self._home.session_data(self._session).is_dir():
            reference = f"{self._session}/{Blobs(self._home, self._session).put(plain)}"
            plain = Payload(metadata={"encoding": STORED}, data=reference.encode()).SerializeToString()
        key, cipher = next(iter(self._keyring.ciphers().items()))
        nonce = os.urandom(NONCE_BYTES)
        return Payload(metadata={"encoding": SEALED, "key": key}, data=nonce + cipher.encrypt(nonce, plain, None))

    def _open(self, payload: Payload) -> Payload:
        try:
            cipher = self._keyring.ciphers()[payload.metadata.get("key", b"")]
            opened = Payload.FromString(cipher.decrypt(payload.data[:NONCE_BYTES], payload.data[NONCE_BYTES:], None))
            if opened.metadata.get("encoding") == STORED:
                session, digest = opened.data.decode().split("/")
                return Payload.FromString(Blobs(self._home, session).get(digest))
            return opened
        except KeyError, ValueError, InvalidTag, OSError:
            return nothing()


class _Models(PydanticJSONPlainPayloadConverter):
    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        try:
            return super().from_payload(payload, type_hint)
        except ValidationError:  # sealed, but copied from somewhere else
            return None


class _Payloads(CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(BinaryNullPayloadConverter(), _Models())


def data_converter(seal: Seal) -> DataConverter:
    return DataConverter(_Payloads, seal, DefaultFailureConverterWithEncodedAttributes)
