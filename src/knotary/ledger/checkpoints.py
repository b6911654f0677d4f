"""C2SP checkpoints: the tree's size and root, as a note signed with Ed25519."""

import base64
import hashlib
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from knotary.errors import DamagedError

_ED25519 = b"\x01"


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    def text(self) -> bytes:
        return f"{self.origin}\n{self.size}\n{base64.b64encode(self.root).decode()}\n".encode()

    def signed(self, key: Ed25519PrivateKey) -> bytes:
        return self._note(key.public_key().public_bytes_raw(), key.sign(self.text()))

    @classmethod
    def verified(cls, note: bytes, public_key: bytes) -> "Checkpoint":
        try:
            origin, size, root, _, signature_line, _ = note.decode().split("\n")
            checkpoint = cls(origin, int(size), base64.b64decode(root))
            signature = base64.b64decode(signature_line.rpartition(" ")[2])[4:]
            Ed25519PublicKey.from_public_bytes(public_key).verify(signature, checkpoint.text())
        except (ValueError, InvalidSignature):
            raise DamagedError("A checkpoint is not signed by the ledger's key.") from None
        # Base64 has bits to spare, so only writing the note again shows that no byte was changed.
        if checkpoint._note(public_key, signature) != note:
            raise DamagedError(f"The checkpoint of size {checkpoint.size} is not as it was written.")
        return checkpoint

    def _note(self, public_key: bytes, signature: bytes) -> bytes:
        key_id = hashlib.sha256(self.origin.encode() + b"\n" + _ED25519 + public_key).digest()[:4]
        return self.text() + f"\n\N{EM DASH} {self.origin} {base64.b64encode(key_id + signature).decode()}\n".encode()


def origin_of(ledger_id: bytes) -> str:
    return f"knotary/{ledger_id.hex()}"
