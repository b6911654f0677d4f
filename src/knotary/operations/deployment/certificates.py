"""A private certificate authority, kept as two files."""

import datetime
import ipaddress
from collections.abc import Iterable
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from knotary.errors import BadSetupError
from knotary.ledger.checkpoints import as_pem
from knotary.storage import durable

AUTHORITY_DAYS, CERTIFICATE_DAYS = 3650, 825


class Authority:
    def __init__(self, folder: Path, name: str) -> None:
        path, key = folder / f"{name}.pem", folder / f"{name}.key"
        if path.exists() and not key.exists():
            raise BadSetupError(f"{key} is missing, so that authority can sign nothing more.")
        self._key = _kept_key(key)
        self._name = x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, f"Knotary {name}"[:64])])
        usage = dict.fromkeys(("digital_signature", "content_commitment", "key_encipherment"), False)
        usage |= dict.fromkeys(("data_encipherment", "key_agreement", "encipher_only", "decipher_only"), False)
        powers = (
            x509.BasicConstraints(ca=True, path_length=0),
            x509.KeyUsage(key_cert_sign=True, crl_sign=True, **usage),
        )
        self._sign(path, self._name, self._key, AUTHORITY_DAYS, powers)
        self.pem = path.read_bytes()

    def issue(self, folder: Path, hosts: Iterable[str], *, also_client: bool = False) -> None:
        """Writes `tls.pem` and `tls.key` for some hosts, unless they are there."""
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, *([ExtendedKeyUsageOID.CLIENT_AUTH] if also_client else [])]
        self._sign(
            folder / "tls.pem",
            x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, folder.name)]),
            _kept_key(folder / "tls.key"),
            CERTIFICATE_DAYS,
            [x509.BasicConstraints(ca=False, path_length=None), x509.ExtendedKeyUsage(uses)],
            x509.SubjectAlternativeName(map(_host_name, dict.fromkeys(hosts))),
        )

    def _sign(
        self,
        path: Path,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        days: int,
        critical: Iterable[x509.ExtensionType],
        *others: x509.ExtensionType,
    ) -> None:
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        certificate = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + (days - 1) * day
        )
        for extension in critical:
            certificate = certificate.add_extension(extension, critical=True)
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *others,
        ):
            certificate = certificate.add_extension(extension, critical=False)
        durable.write(path, certificate.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))


def hosts_on(path: Path) -> set[str]:
    names = x509.load_pem_x509_certificate(path.read_bytes()).extensions
    return {str(name.value) for name in names.get_extension_for_class(x509.SubjectAlternativeName).value}


def _kept_key(path: Path) -> ec.EllipticCurvePrivateKey:
    durable.write(path, as_pem(ec.generate_private_key(ec.SECP256R1())))
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise BadSetupError(f"{path} is not a key that `knotary secrets` made.")
    return key


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
