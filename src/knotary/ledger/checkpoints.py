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
_MAX_SIGNATURES = 100


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    def text(self) -> bytes:
        return f"{self.origin}\n{self.size}\n{base64.b64encode(self.root).decode()}\n".encode()

    def signed(self, key: Ed25519PrivateKey) -> bytes:
        line = self._signature_line(key.public_key().public_bytes_raw(), key.sign(self.text()))
        return self.text() + b"\n" + line + b"\n"

    @staticmethod
    def size_of(note: bytes) -> int:
        """The size that a note claims, which says whose key to check it with."""
        lines = note.split(b"\n")
        if len(lines) < 3 or not lines[1].isdigit():
            raise DamagedError("That is not a checkpoint, as `knotary checkpoint` prints one.")
        return int(lines[1][:20])

    @classmethod
    def verified(cls, note: bytes, public_key: bytes) -> "Checkpoint":
        """Reads a note that this key has signed. Signatures by other keys, such as a witness's, are ignored."""
        text, lines = parts_of(note)
        try:
            origin, size, root, _ = text.decode().split("\n")
            checkpoint = cls(origin, int(size), base64.b64decode(root))
            signers = {line: _signature_in(line) for line in lines}
            signer = (origin, _key_id(origin, public_key))
            ours = {line: tagged[4:] for line, (name, tagged) in signers.items() if (name, tagged[:4]) == signer}
            if not ours:
                raise InvalidSignature
            for signature in ours.values():
                Ed25519PublicKey.from_public_bytes(public_key).verify(signature, text)
        except (ValueError, InvalidSignature):
            raise DamagedError("A checkpoint is not signed by the ledger's key.") from None
        # Base64 has bits to spare, so only writing our lines again shows that no byte of them was changed.
        if any(line != checkpoint._signature_line(public_key, signature) for line, signature in ours.items()):
            raise DamagedError(f"The checkpoint of size {checkpoint.size} is not as it was written.")
        return checkpoint

    def _signature_line(self, public_key: bytes, signature: bytes) -> bytes:
        tagged = base64.b64encode(_key_id(self.origin, public_key) + signature).decode()
        return f"\N{EM DASH} {self.origin} {tagged}".encode()


def parts_of(note: bytes) -> tuple[bytes, list[bytes]]:
    """A signed note's text, and its lines of signatures."""
    text, gap, signatures = note.rpartition(b"\n\n")
    *lines, rest = signatures.split(b"\n")
    if rest or not gap or not 1 <= len(lines) <= _MAX_SIGNATURES:
        raise DamagedError("A checkpoint is not a signed note.")
    return text + b"\n", lines


def _signature_in(line: bytes) -> tuple[str, bytes]:
    """The signer's name, and its key's id followed by the signature. Raises ValueError for any other line."""
    dash, name, encoded = line.decode().split(" ")
    if dash != "\N{EM DASH}" or not name or len(tagged := base64.b64decode(encoded, validate=True)) < 5:
        raise ValueError(line)
    return name, tagged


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
