import hashlib

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from knotary.errors import DamagedError
from knotary.ledger.checkpoints import Checkpoint
from knotary.ledger.merkle import Tree


def rfc_root(leaves):
    if len(leaves) < 2:
        return hashlib.sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + rfc_root(leaves[:split]) + rfc_root(leaves[split:])).digest()


def test_the_tree_agrees_with_the_rfc_and_resumes_at_every_size():
    tree, leaves, stored = Tree(), [], []
    for size in range(130):
        assert tree.root() == rfc_root(leaves)
        assert Tree.resume(size, lambda last, level: stored[last][level]).root() == tree.root()
        leaves.append(b"leaf %d" % size)
        stored.append(tree.append(leaves[-1]))


def test_no_bit_of_a_checkpoint_can_change():
    key = Ed25519PrivateKey.from_private_bytes(bytes(32))
    public = key.public_key().public_bytes_raw()
    checkpoint = Checkpoint("knotary/00", 7, bytes(range(32)))
    note = checkpoint.signed(key)
    assert Checkpoint.verified(note, public) == checkpoint
    for at in range(len(note)):
        with pytest.raises(DamagedError):
            Checkpoint.verified(note[:at] + bytes([note[at] ^ 1]) + note[at + 1 :], public)
