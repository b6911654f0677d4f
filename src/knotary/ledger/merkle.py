"""The RFC 6962 tree over envelopes."""

import hashlib
from collections.abc import Callable

# The root of the complete subtree of 2**level leaves that ends with the leaf `last`.
SubtreeRoot = Callable[[int, int], bytes]


def leaf_hash(envelope: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + envelope).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


class Tree:
    """A tree that leaves are appended to.

    It keeps only the roots of its largest complete subtrees, which is all that appending needs.
    """

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []

    @classmethod
    def resume(cls, size: int, subtree_root: SubtreeRoot) -> "Tree":
        tree = cls()
        for level in reversed(range(size.bit_length())):
            if size >> level & 1:
                tree.size += 1 << level
                tree._peaks.append(subtree_root(tree.size - 1, level))
        return tree

    def append(self, envelope: bytes) -> list[bytes]:
        """Adds a leaf. Returns the root of each complete subtree that ends with this leaf, by level."""
        root, peaks, size = leaf_hash(envelope), self._peaks, self.size
        completed = [root]
        while size & 1:
            completed.append(root := node_hash(peaks.pop(), root))
            size >>= 1
        peaks.append(root)
        self.size += 1
        return completed

    def root(self) -> bytes:
        if not self._peaks:
            return hashlib.sha256().digest()
        root = self._peaks[-1]
        for peak in reversed(self._peaks[:-1]):
            root = node_hash(peak, root)
        return root
