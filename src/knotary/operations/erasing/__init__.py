"""Deletes what an erasure leaves behind, with credentials that no service holds."""
