"""The only writer of the ledger: order, the Merkle tree, checkpoints and the archive."""
