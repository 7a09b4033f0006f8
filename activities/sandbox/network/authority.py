"""A certificate authority that only one session's commands trust, so that the proxy can add a registry's password."""

import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from vamp.activities.sandbox.network.sides import LOOPBACKS
from vamp.protocol.hosts import LOOPBACK
from vamp.settings.home import write_private

PEM = serialization.Encoding.PEM
_ISSUER = x509.Name.from_rfc4514_string("CN=vamp sandbox")


class Authority:
    """Its key never leaves memory."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self._contexts: dict[str, ssl.SSLContext] = {}
        only_signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        own = _draft(_ISSUER, self._key).add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        self.certificate = self._sign(own.add_extension(only_signs, critical=True))

    def posing_as(self, name: str) -> ssl.SSLContext:
        if name not in self._contexts:
            key, context = ec.generate_private_key(ec.SECP256R1()), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            names = x509.SubjectAlternativeName([*map(_named, (name, *LOOPBACKS) if name == LOOPBACK else (name,))])
            draft = _draft(x509.Name.from_rfc4514_string("CN=registry"), key).add_extension(names, critical=False)
            draft = draft.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
            file = self._folder / f"{id(context)}.pem"  # the only way to hand Python a key
            write_private(file, secret + self._sign(draft))
            context.load_cert_chain(file)
            file.unlink()
            self._contexts[name] = context
        return self._contexts[name]

    def _sign(self, draft: x509.CertificateBuilder) -> bytes:
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return draft.add_extension(signer, critical=False).sign(self._key, hashes.SHA256()).public_bytes(PEM)


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now, public = datetime.now(UTC), key.public_key()
    period = now - timedelta(days=1), now + timedelta(days=365)
    draft = x509.CertificateBuilder(_ISSUER, subject, public, x509.random_serial_number(), *period)
    return draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _named(name: str) -> x509.GeneralName:
    with suppress(ValueError):
        return x509.IPAddress(ip_address(name))
    return x509.DNSName(name)
