"""The first byte of each frame that a worker sends to its server."""

ROWS, END, ERROR, TOO_LARGE, NO_MEMORY = b"R", b"E", b"X", b"L", b"M"
