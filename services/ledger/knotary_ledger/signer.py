"""The ledger's private key, which is never in the archive."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from knotary import durable
from knotary.errors import BadSetupError


class Signer:
    def __init__(self, path: Path) -> None:
        self._path = path

    def make_key(self) -> bytes:
        """Returns the public key. A key that is already there is kept."""
        pem = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        durable.write(self._path, pem)
        return self._load().public_key().public_bytes_raw()

    def key_for(self, public_key: bytes) -> Ed25519PrivateKey:
        key = self._load()
        if key.public_key().public_bytes_raw() != public_key:
            raise BadSetupError(f"The ledger is read-only: {self._path} is the key of another ledger.")
        return key

    def _load(self) -> Ed25519PrivateKey:
        try:
            key = load_pem_private_key(self._path.read_bytes(), password=None)
        except (FileNotFoundError, ValueError):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise BadSetupError(f"The ledger is read-only: its key, {self._path}, is missing or damaged.")
        return key
