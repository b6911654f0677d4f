"""The relate step: makes nodes of staged rows, and joins them into edges."""
