"""A snapshot's index: memory-mapped nodes, edges and mentions, and its names in SQLite. It serves the typed calls.

Only the modules that write it import Arrow, so a server starts without it.
"""

# Raise this when the files change, or the way names are folded.
VERSION = 3

# A node is one number: its entity's position in the snapshot, above its row in that entity's table.
ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
