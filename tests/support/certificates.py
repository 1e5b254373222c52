"""Certificates for servers on loopback."""

import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


@dataclass
class Identity:
    """A certificate and its key, each also in a PEM file."""

    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey
    path: Path
    key_path: Path


def issue(
    tmp_path_factory, name, listed=None, *, signer=None, is_authority=False, is_expired=False
):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(name)
    builder = x509.CertificateBuilder(
        signer.certificate.subject if signer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        datetime.datetime(2000, 1, 1),
        datetime.datetime(2001 if is_expired else 2200, 1, 1),
    ).add_extension(x509.BasicConstraints(is_authority, None), True)
    if listed:
        builder = builder.add_extension(x509.SubjectAlternativeName([listed]), False)
    certificate = builder.sign(signer.key if signer else key, hashes.SHA256())
    folder = tmp_path_factory.mktemp("identity")
    identity = Identity(certificate, key, folder / "camera.pem", folder / "camera.key")
    identity.path.write_bytes(certificate.public_bytes(Encoding.PEM))
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    identity.key_path.write_bytes(private)
    return identity
