"""Knotary: from files to a knowledge graph, through a write-once ledger."""
