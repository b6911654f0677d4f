"""Users' Cypher: what is allowed, and the confined processes that run it."""
