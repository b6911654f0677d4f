"""C2SP checkpoints: the tree's size and root, as a note signed with Ed25519."""

import base64
import hashlib
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from knotary.errors import BadRequestError, DamagedError
from knotary.v1.record_pb2 import Envelope, Genesis, NewKey, RecordKind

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

    @staticmethod
    def size_of(note: bytes) -> int:
        """The size that a note claims, which says whose key to check it with."""
        lines = note.split(b"\n")
        if len(lines) < 3 or not lines[1].isdigit():
            raise DamagedError("That is not a checkpoint, as `knotary checkpoint` prints one.")
        return int(lines[1][:20])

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
        key_id = _key_id(self.origin, public_key)
        return self.text() + f"\n\N{EM DASH} {self.origin} {base64.b64encode(key_id + signature).decode()}\n".encode()


def origin_of(ledger_id: bytes) -> str:
    return f"knotary/{ledger_id.hex()}"


def verifier_key(origin: str, public_key: bytes) -> str:
    return f"{origin}+{_key_id(origin, public_key).hex()}+{base64.b64encode(_ED25519 + public_key).decode()}"


def public_key_of(written: str) -> bytes:
    try:
        origin, _, encoded = written.strip().split("+", 2)
        public_key = base64.b64decode(encoded)[1:]
    except ValueError:
        origin, public_key = "", b""
    if len(public_key) != 32 or verifier_key(origin, public_key) != written.strip():
        raise BadRequestError("That is not a verifier key, as `knotary checkpoint --key` prints one.")
    return public_key


def _key_id(origin: str, public_key: bytes) -> bytes:
    return hashlib.sha256(origin.encode() + b"\n" + _ED25519 + public_key).digest()[:4]


class Signers:
    """Which key signs the tree of each size: that of record 0, until a key record names another."""

    def __init__(self) -> None:
        self.origin = ""
        self.keys: dict[int, bytes] = {}

    def note(self, envelope: Envelope, content: bytes) -> None:
        if envelope.kind == RecordKind.RECORD_KIND_GENESIS and not envelope.index:
            genesis = Genesis.FromString(content)
            self.origin, self.keys[0] = origin_of(genesis.ledger_id), genesis.public_key
        elif envelope.kind == RecordKind.RECORD_KIND_KEY:
            self.keys[envelope.index] = NewKey.FromString(content).public_key

    def key_at(self, size: int) -> bytes:
        return self.keys.get(max((index for index in self.keys if index < size), default=0), b"")


def as_pem(key: PrivateKeyTypes) -> bytes:
    """A private key as its file holds it."""
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def read_private_key(path: Path) -> Ed25519PrivateKey | None:
    try:
        key = load_pem_private_key(path.read_bytes(), password=None)
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return key if isinstance(key, Ed25519PrivateKey) else None
