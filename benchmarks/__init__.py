"""Knotary against baselines on the same machine. docs/performance.md gives the method."""
