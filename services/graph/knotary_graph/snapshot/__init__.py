"""A snapshot, as builder and server share it: its state, its digest, its database and its index."""
