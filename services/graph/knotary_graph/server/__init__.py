"""The server: the swap, and every read."""
