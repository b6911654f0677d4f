"""A verifier written from docs/archive.md. It shares nothing with Knotary but the generated messages."""

import base64
import hashlib

import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from knotary.v1 import record_pb2 as pb

KINDS = {1: range(1, pb.RECORD_KIND_KEY + 1), 2: range(1, pb.RECORD_KIND_ERASURE + 1)}
ERASABLE = (pb.RECORD_KIND_FILE, pb.RECORD_KIND_BATCH, pb.RECORD_KIND_ROWS, pb.RECORD_KIND_DECISION)


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def opened(path):
    sealed = path.read_bytes()
    assert sealed[-40:] == bytes.fromhex("502a4d1820000000") + sha256(sealed[:-40]), path
    return zstandard.decompress(sealed[:-40])


def root(leaves):
    if len(leaves) == 1:
        return sha256(b"\0", leaves[0])
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1", root(leaves[:split]), root(leaves[split:]))


def verify(folder):
    """Returns the envelopes."""
    leaves, envelopes, keys, used = [], [], {}, set()
    stand_ins, replacements = {}, {}
    for segment in sorted(folder.glob("segments/*")):
        assert segment.name == f"{len(leaves):020}.zst"
        used.add(segment)
        for record in pb.RecordBatch.FromString(opened(segment)).records:
            envelope = pb.Envelope.FromString(record.envelope)
            chunks = [folder / f"content/{chunk.hex()[:2]}/{chunk.hex()}.zst" for chunk in record.chunks]
            parts = list(map(opened, chunks))
            assert list(map(sha256, parts)) == record.chunks
            assert all(len(part) <= 4 * 2**20 for part in parts)
            assert not (record.content and parts)
            content = record.content + b"".join(parts)
            assert envelope.index == len(leaves)
            assert envelope.kind in KINDS[envelope.version]
            if record.HasField("stand_in"):
                assert envelope.kind in ERASABLE
                stand_ins[envelope.index] = (record.stand_in.erasure, len(content), sha256(content))
            named = record.stand_in if record.HasField("stand_in") else envelope
            assert (named.size, named.sha256) == (len(content), sha256(content))
            if envelope.kind == pb.RECORD_KIND_GENESIS:
                genesis = pb.Genesis.FromString(content)
                origin, keys[0] = f"knotary/{genesis.ledger_id.hex()}", genesis.public_key
            elif envelope.kind == pb.RECORD_KIND_KEY:
                keys[envelope.index] = pb.NewKey.FromString(content).public_key
            elif envelope.kind == pb.RECORD_KIND_ERASURE:
                for one in pb.Erasure.FromString(content).replacements:
                    assert one.record < envelope.index
                    replacements[one.record] = (envelope.index, one.size, one.sha256)
            elif envelope.kind == pb.RECORD_KIND_DECISION and content:
                decision = pb.Decision.FromString(content)
                assert envelope.path == f"decision: {pb.DecisionKind.Name(decision.kind).split('_')[-1].lower()}"
                assert not envelope.source
            used.update(chunks)
            leaves.append(record.envelope)
            envelopes.append(envelope)

    signed = 0
    for checkpoint in sorted(folder.glob("checkpoints/*")):
        size = int(checkpoint.name[:20])
        assert checkpoint.name == f"{size:020}-{signed:020}.txt"
        key = keys[max(index for index in keys if index < size)]
        text = f"{origin}\n{size}\n{base64.b64encode(root(leaves[:size])).decode()}\n".encode()
        head, _, signatures = checkpoint.read_text().partition("\n\n")
        [line] = (one for one in signatures.splitlines() if one.split(" ")[1] == origin)  # Any others are ignored.
        signature = base64.b64decode(line.split(" ")[2])[4:]
        Ed25519PublicKey.from_public_bytes(key).verify(signature, text)
        tagged = base64.b64encode(sha256(f"{origin}\n\1".encode(), key)[:4] + signature).decode()
        assert (f"{head}\n".encode(), line) == (text, f"\N{EM DASH} {origin} {tagged}")
        used.add(checkpoint)
        signed = size
    assert signed == len(leaves)
    assert stand_ins == replacements
    assert used == {path for path in folder.rglob("*") if path.is_file()}
    return envelopes
