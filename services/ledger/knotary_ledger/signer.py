"""The ledger's private key, which is never in the archive."""

import base64
import hashlib
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from knotary.errors import BadSetupError
from knotary.ledger.checkpoints import as_pem, read_private_key
from knotary.storage import durable

# No checkpoint starts like this, so that one kind of signature cannot pass for the other.
_MESSAGE_PREFIX = b"\0knotary stream message\0"


class Signer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._key = read_private_key(path)

    @property
    def public_key(self) -> bytes:
        return self._key.public_key().public_bytes_raw() if self._key else b""

    def make_key(self) -> bytes:
        """Makes the private key, unless a sound one is there, and returns the public key."""
        self._key = read_private_key(self._path)
        if self._key is None:
            if self._path.exists():
                self._path.replace(self._path.with_suffix(".damaged"))
            durable.write(self._path, as_pem(Ed25519PrivateKey.generate()))
            self._key = read_private_key(self._path)
        return self.public_key

    def key_for(self, public_key: bytes) -> Ed25519PrivateKey:
        if self.public_key != public_key:
            self._key = read_private_key(self._path)
        if self._key is None or self.public_key != public_key:
            raise BadSetupError(
                f"The ledger is read-only: {self._path} is missing, or is not its key. Put the key there, or run"
                " `knotary restore --new-key`."
            )
        return self._key

    def sign_message(self, body: bytes) -> str:
        """Signs the body of a stream message.

        Another NATS user could have a reply of the server's land in the stream. This tells ours apart.
        """
        return base64.b64encode(self._key.sign(_signed_part(body))).decode() if self._key else "none"

    def is_ours(self, body: bytes, signature: str, public_key: bytes) -> bool:
        for key in (public_key, self.public_key):
            with suppress(InvalidSignature, ValueError):
                Ed25519PublicKey.from_public_bytes(key).verify(base64.b64decode(signature), _signed_part(body))
                return True
        return False


def _signed_part(body: bytes) -> bytes:
    return _MESSAGE_PREFIX + hashlib.sha256(body).digest()
