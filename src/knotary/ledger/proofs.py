"""The inclusion and consistency proofs of RFC 6962. Each takes a number of steps that grows with log(size)."""

from collections.abc import Sequence

from knotary.errors import DamagedError
from knotary.ledger.merkle import SubtreeRoot, node_hash


def range_root(start: int, end: int, subtree_root: SubtreeRoot) -> bytes:
    """The root of the leaves of a node of the tree: complete subtrees, each smaller than the one before."""
    level = (end - start).bit_length() - 1
    middle = start + (1 << level)
    left = subtree_root(middle - 1, level)
    return left if middle == end else node_hash(left, range_root(middle, end, subtree_root))


def inclusion_proof(index: int, size: int, subtree_root: SubtreeRoot) -> list[bytes]:
    return [range_root(start, end, subtree_root) for start, end in _siblings(index, index + 1, size)[1]]


def consistency_proof(old_size: int, new_size: int, subtree_root: SubtreeRoot) -> list[bytes]:
    if old_size in (0, new_size):
        return []
    start, siblings = _siblings(None, old_size, new_size)
    # A verifier already has the old root, so the proof leaves it out where it is the node to start from.
    nodes = [(start, old_size), *siblings] if start else siblings
    return [range_root(first, end, subtree_root) for first, end in nodes]


def check_inclusion(index: int, size: int, leaf: bytes, proof: Sequence[bytes], root: bytes) -> None:
    siblings = _siblings(index, index + 1, size)[1] if index < size else None
    if siblings is None or len(siblings) != len(proof):
        raise DamagedError(f"The proof is not that of record {index} among {size}.")
    found = leaf
    for (start, _), sibling in zip(siblings, proof, strict=True):
        found = node_hash(sibling, found) if start < index else node_hash(found, sibling)
    _same(found, root)


def check_consistency(old_size: int, new_size: int, old_root: bytes, new_root: bytes, proof: Sequence[bytes]) -> None:
    wrong_shape = DamagedError(f"The proof is not that from {old_size} records to {new_size}.")
    if old_size > new_size or (proof and old_size in (0, new_size)):
        raise wrong_shape
    if old_size == new_size:
        _same(old_root, new_root)
    elif old_size:
        start, siblings = _siblings(None, old_size, new_size)
        hashes = list(proof) if start else [old_root, *proof]
        if len(hashes) != len(siblings) + 1:
            raise wrong_shape
        old = new = hashes[0]
        for (first, _), sibling in zip(siblings, hashes[1:], strict=True):
            old, new = (
                (node_hash(sibling, old), node_hash(sibling, new))
                if first < old_size
                else (old, node_hash(new, sibling))
            )
        _same(old, old_root)
        _same(new, new_root)


def _siblings(node_start: int | None, node_end: int, size: int) -> tuple[int, list[tuple[int, int]]]:
    """Descends to a node; with no start, to the highest that ends there. Gives its start, and the siblings going up."""
    start, end, siblings = 0, size, []
    while end != node_end or node_start not in (None, start):
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if node_end <= middle:
            siblings.append((middle, end))
            end = middle
        else:
            siblings.append((start, middle))
            start = middle
    return start, siblings[::-1]


def _same(found: bytes, expected: bytes) -> None:
    if found != expected:
        raise DamagedError(f"The proof leads to the root {found.hex()}, not to {expected.hex()}.")
