import functools
import hashlib
import json
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness import public_data
from knotary.errors import DamagedError
from knotary.ledger.checkpoints import Checkpoint
from knotary.ledger.merkle import Tree, leaf_hash
from knotary.ledger.proofs import check_consistency, check_inclusion, consistency_proof, inclusion_proof


@functools.cache
def rfc_root(leaves):
    if len(leaves) < 2:
        return hashlib.sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + rfc_root(leaves[:split]) + rfc_root(leaves[split:])).digest()


def rfc_path(index, leaves):
    if len(leaves) == 1:
        return []
    split = 1 << (len(leaves) - 1).bit_length() - 1
    if index < split:
        return [*rfc_path(index, leaves[:split]), rfc_root(leaves[split:])]
    return [*rfc_path(index - split, leaves[split:]), rfc_root(leaves[:split])]


def rfc_subproof(old, leaves, known=True):
    if old == len(leaves):
        return [] if known else [rfc_root(leaves)]
    split = 1 << (len(leaves) - 1).bit_length() - 1
    if old <= split:
        return [*rfc_subproof(old, leaves[:split], known), rfc_root(leaves[split:])]
    return [*rfc_subproof(old - split, leaves[split:], False), rfc_root(leaves[:split])]


def stored_tree(leaves):
    tree = Tree()
    stored = [tree.append(leaf) for leaf in leaves]
    return lambda last, level: stored[last][level]


def test_every_proof_of_every_size_is_the_rfcs_and_checks():
    leaves = tuple(b"%d" % n for n in range(260))
    subtree_root = stored_tree(leaves)
    for size in range(1, len(leaves) + 1):
        root = rfc_root(leaves[:size])
        for index in range(size):
            path, proof = inclusion_proof(index, size, subtree_root), consistency_proof(index + 1, size, subtree_root)
            assert (path, proof) == (rfc_path(index, leaves[:size]), rfc_subproof(index + 1, leaves[:size]))
            check_inclusion(index, size, leaf_hash(leaves[index]), path, root)
            check_consistency(index + 1, size, rfc_root(leaves[: index + 1]), root, proof)


def test_a_changed_proof_fails():
    leaves = tuple(b"%d" % n for n in range(13))
    subtree_root, root = stored_tree(leaves), rfc_root(leaves)

    def changed(proof):
        return [proof[:-1], [*proof, root], *([*proof[:n], bytes(32), *proof[n + 1 :]] for n in range(len(proof)))]

    for index in range(12):
        for path in changed(inclusion_proof(index, 13, subtree_root)):
            with pytest.raises(DamagedError):
                check_inclusion(index, 13, leaf_hash(leaves[index]), path, root)
        for proof in changed(consistency_proof(index + 1, 13, subtree_root)):
            with pytest.raises(DamagedError):
                check_consistency(index + 1, 13, rfc_root(leaves[: index + 1]), root, proof)


def test_a_proof_reads_a_logarithm_of_the_tree():
    reads = []
    inclusion_proof(12345, 2**40 - 1, lambda last, level: reads.append(last) or bytes(32))
    assert len(reads) <= 2 * 40


def test_the_published_vectors():
    folder = public_data("merkle-vectors")
    written = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
    subtree_root, paths = stored_tree(map(bytes.fromhex, written)), list(folder.rglob("*.json"))
    assert len(paths) == 12
    for path in paths:
        case = json.loads(path.read_text())
        proof = [b64decode(one) for one in case["proof"] or []]
        if "leafIdx" in case:
            place = (case["leafIdx"], case["treeSize"])
            check_inclusion(*place, b64decode(case["leafHash"]), proof, b64decode(case["root"]))
            assert inclusion_proof(*place, subtree_root) == proof
        else:
            sizes = (case["size1"], case["size2"])
            check_consistency(*sizes, b64decode(case["root1"]), b64decode(case["root2"]), proof)
            assert consistency_proof(*sizes, subtree_root) == proof


def test_the_tree_agrees_with_the_rfc_and_resumes_at_every_size():
    tree, leaves, stored = Tree(), [], []
    for size in range(130):
        assert tree.root() == rfc_root(tuple(leaves))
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
