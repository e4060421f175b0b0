"""Private certificate authorities: one for etcd and one per cluster, so no credential works in two places."""

import ipaddress
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from karmada_py.runtime.files import write_private
from karmada_py.sandbox.folder import LOOPBACK

_LIFETIME = timedelta(days=3650)
_CLOCK_SLACK = timedelta(days=1)


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


class Authority:
    """A certificate authority kept in `folder`. It and what it issues are created once and then reused."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = self._pair("ca")
        self.certificate = self._own.certificate
        if not self.certificate.exists():
            self._create()

    def issue(self, name: str, *, group: str | None = None) -> KeyPair:
        """A certificate for the user `name`, which can also serve on loopback."""
        pair = self._pair(name)
        if pair.certificate.exists():
            return pair
        key = _new_key()
        own_key = serialization.load_pem_private_key(self._own.key.read_bytes(), password=None)
        assert isinstance(own_key, ec.EllipticCurvePrivateKey)
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address(LOOPBACK))]
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        certificate = (
            _draft(_subject(name, group), key)
            .issuer_name(x509.load_pem_x509_certificate(self.certificate.read_bytes()).subject)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(own_key.public_key()), critical=False)
            .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
            .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
            .sign(own_key, hashes.SHA256())
        )
        _save(pair, certificate, key)
        return pair

    def client_context(self, pair: KeyPair) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.certificate)
        context.load_cert_chain(pair.certificate, pair.key)
        return context

    def _pair(self, name: str) -> KeyPair:
        return KeyPair(self._folder / f"{name}.crt", self._folder / f"{name}.key")

    def _create(self) -> None:
        key = _new_key()
        subject = _subject(f"karmada-py local {self._folder.name}"[:64], None)
        signs_certificates = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=True,
            crl_sign=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        certificate = (
            _draft(subject, key)
            .issuer_name(subject)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(signs_certificates, critical=True)
            .sign(key, hashes.SHA256())
        )
        _save(self._own, certificate, key)


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _subject(name: str, group: str | None) -> x509.Name:
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)] if group else []
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SLACK)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _save(pair: KeyPair, certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> None:
    """Writes the certificate last: its presence says that the pair is whole."""
    pem = serialization.Encoding.PEM
    plain = serialization.NoEncryption()
    write_private(pair.key, key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, plain))
    write_private(pair.certificate, certificate.public_bytes(pem))
