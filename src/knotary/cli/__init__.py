"""The `knotary` command."""
