"""Asks seeded queries of the engine and of a naive interpreter, and compares the rows."""
