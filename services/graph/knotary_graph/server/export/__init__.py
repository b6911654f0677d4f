"""A snapshot as files for other tools."""
